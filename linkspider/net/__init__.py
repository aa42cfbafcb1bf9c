"""All that touches the network: the scheduler, the middlewares and the download handler."""
