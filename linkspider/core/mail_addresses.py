"""Validates mail addresses and finds them in text."""

import re

# This is stricter than the standard, because an address from a page ends up in a header and an SMTP command.
_ADDRESS = r"[A-Za-z0-9_][A-Za-z0-9._+'=&-]{0,63}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,8}"
_FULL_ADDRESS = re.compile(_ADDRESS)
_ADDRESS_IN_TEXT = re.compile(rf"(?<![\w.+'=&-]){_ADDRESS}(?![\w@-])")


def is_mail_address(text: str) -> bool:
    """Return True if the text is one bare address that is safe to send mail to."""
    return bool(_FULL_ADDRESS.fullmatch(text)) and ".." not in text and ".@" not in text and "=?" not in text


def find_mail_addresses(text: str) -> list[str]:
    """Return the mail addresses in a text, in lower case."""
    return [address.lower() for address in _ADDRESS_IN_TEXT.findall(text) if is_mail_address(address)]
