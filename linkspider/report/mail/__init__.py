"""Decides who is mailed about which links, composes the mails and sends them."""
