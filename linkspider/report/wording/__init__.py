"""Builds the sentences that the report, the mails, the terminal and the console share."""
