"""The sentences that people read, shared by the report, the mails, the terminal and the console."""
