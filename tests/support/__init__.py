"""Real servers on loopback, and helpers that run the commands against them."""
