"""Parses URLs as a browser does, by the WHATWG standard.

Unless it says otherwise, a function here expects a valid, normalised URL.
"""

import re
from ipaddress import IPv6Address, ip_address

import can_ada

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_TABS_AND_NEWLINES = str.maketrans("", "", "\t\n\r")

parse = can_ada.parse
is_valid = can_ada.can_parse


def strip_href(href: str) -> str:
    """Remove the whitespace and control characters that a browser ignores in an href."""
    return href.strip(_CONTROLS_AND_SPACE).translate(_TABS_AND_NEWLINES)


def has_other_scheme(href: str) -> bool:
    """Return True if an href, valid or not, has a scheme other than http or https."""
    scheme = _SCHEME.match(strip_href(href[:200]))
    return scheme is not None and scheme[0].lower() not in ("http:", "https:")


def is_web_url(target: str) -> bool:
    """Return True if a link target, which may be any text, is a valid http or https URL."""
    return target.startswith(("http://", "https://")) and is_valid(target)


def resolve(base: str, href: str) -> str | None:
    """Return the absolute URL for an href, or None if it is invalid."""
    try:
        return (parse(base) + href).href
    except ValueError:
        return None


def get_origin(url: str) -> str:
    return parse(url).origin


def get_host(url: str) -> str:
    """Return the host name, without the port."""
    return parse(url).hostname


def get_server(url: str) -> str:
    """Return the host name, with the port if that is not the scheme's default."""
    return parse(url).host


def strip_www(host: str) -> str:
    return host.removeprefix("www.")


def is_ip_address(host: str) -> bool:
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def is_loopback(address: str) -> bool:
    return ip_address(address).is_loopback


def is_private_address(host: str) -> bool:
    """Return True if `host` is an IP address that is not on the public internet. Names are not resolved."""
    if not is_ip_address(host):
        return False
    address = ip_address(host.strip("[]"))
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address.sixtofour or address
    return not address.is_global or address.is_multicast
