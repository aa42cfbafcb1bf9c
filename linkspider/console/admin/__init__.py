"""The changes that people make, from the command line or the console. Each goes into the audit log."""
