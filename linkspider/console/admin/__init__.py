"""The admin actions that the command line and the console share.

Each one records its change in the audit log, under the user name that is passed as `who`.
"""
