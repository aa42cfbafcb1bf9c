import os
import time

import loopback_guard

loopback_guard.install()

if shift := float(os.environ.get("CLOCK_SHIFT", 0)):
    real_time = time.time
    time.time = lambda: real_time() + shift
