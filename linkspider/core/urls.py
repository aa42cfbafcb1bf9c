"""URLs as a browser reads them. Except where it says so, a function takes a URL in normal form."""

import re
from ipaddress import IPv6Address, ip_address

import can_ada

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_TABS_AND_NEWLINES = str.maketrans("", "", "\t\n\r")

parse = can_ada.parse
is_valid = can_ada.can_parse


def strip_href(href: str) -> str:
    """An href without the blanks that a browser drops."""
    return href.strip(_CONTROLS_AND_SPACE).translate(_TABS_AND_NEWLINES)


def has_other_scheme(href: str) -> bool:
    """Whether an href, valid or not, names a scheme that is not http or https."""
    scheme = _SCHEME.match(strip_href(href[:200]))
    return scheme is not None and scheme[0].lower() not in ("http:", "https:")


def is_web_url(target: str) -> bool:
    """Takes any link target, valid or not."""
    return target.startswith(("http://", "https://")) and is_valid(target)


def resolve(base: str, href: str) -> str | None:
    try:
        return (parse(base) + href).href
    except ValueError:
        return None


def get_origin(url: str) -> str:
    return parse(url).origin


def get_host(url: str) -> str:
    return parse(url).hostname


def get_server(url: str) -> str:
    """The host, with the port if that is not the scheme's default."""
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
    """Whether `host` is an IP address that the public internet cannot reach. A name is not."""
    if not is_ip_address(host):
        return False
    address = ip_address(host.strip("[]"))
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address.sixtofour or address
    return not address.is_global or address.is_multicast
