"""The rules that turn a URL's verdicts over many runs into a state, such as alive or dead.

Each rule is a pure function of the history and the time.
"""
