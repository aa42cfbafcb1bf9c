"""Mail addresses: what counts as one."""

import re

# Narrower than the standard allows: an address from a page ends up in a header and an SMTP command.
_ADDRESS = r"[A-Za-z0-9_][A-Za-z0-9._+'=&-]{0,63}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,8}"
_FULL_ADDRESS = re.compile(_ADDRESS)
_ADDRESS_IN_TEXT = re.compile(rf"(?<![\w.+'=&-]){_ADDRESS}(?![\w@-])")


def is_mail_address(text: str) -> bool:
    return bool(_FULL_ADDRESS.fullmatch(text)) and ".." not in text and ".@" not in text and "=?" not in text


def find_mail_addresses(text: str) -> list[str]:
    return [found.lower() for found in _ADDRESS_IN_TEXT.findall(text) if is_mail_address(found)]
