import loopback_guard

loopback_guard.install()
