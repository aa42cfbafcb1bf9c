"""The rules by which verdicts become states. Each is a function of the history and the time."""
