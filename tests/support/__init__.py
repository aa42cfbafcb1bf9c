"""Real servers on loopback, and the means to run the commands against them."""
