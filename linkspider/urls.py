"""URLs as a browser reads them. Except where it says so, a function takes a URL in normal form."""

import re
from ipaddress import IPv6Address, ip_address

import can_ada

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_TABS_AND_BREAKS = str.maketrans("", "", "\t\n\r")

parts = can_ada.parse
is_valid = can_ada.can_parse


def trimmed(href: str) -> str:
    """An href without the blanks that a browser drops."""
    return href.strip(_CONTROLS_AND_SPACE).translate(_TABS_AND_BREAKS)


def has_other_scheme(href: str) -> bool:
    """Whether an href, valid or not, names a scheme that is not http or https."""
    scheme = _SCHEME.match(trimmed(href[:200]))
    return scheme is not None and scheme[0].lower() not in ("http:", "https:")


def is_web_url(target: str) -> bool:
    """Takes any link target, valid or not."""
    return target.startswith(("http://", "https://")) and is_valid(target)


def resolve(base: str, href: str) -> str | None:
    try:
        return (parts(base) + href).href
    except ValueError:
        return None


def origin_of(url: str) -> str:
    return parts(url).origin


def host_of(url: str) -> str:
    return parts(url).hostname


def server_of(url: str) -> str:
    """The host, with the port if that is not the scheme's default."""
    return parts(url).host


def without_www(host: str) -> str:
    return host.removeprefix("www.")


def is_address(host: str) -> bool:
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def is_loopback(address: str) -> bool:
    return ip_address(address).is_loopback


def is_private_address(host: str) -> bool:
    """Whether `host` is an IP address that the public internet cannot reach. A name is not."""
    if not is_address(host):
        return False
    address = ip_address(host.strip("[]"))
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address.sixtofour or address
    return not address.is_global or address.is_multicast
