import loopback_guard

loopback_guard.install()
loopback_guard.shift_clock()
