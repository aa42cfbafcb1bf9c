"""The kinds of value that settings take: how each is read from text, checked and normalised."""

import json
import os
import re
from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, SecretStr
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from linkspider import urls
from linkspider.addresses import is_mail_address
from linkspider.config.servers import ServerUrl, database_place, redis_url, scrapyd_url
from linkspider.folders import HTML_ENDINGS, MARKDOWN_ENDINGS
from linkspider.patterns import checked_pattern, is_pattern

T = TypeVar("T")
# A comma inside brackets belongs to its item, as in the selector ":is(nav, aside)" or the glob "*[,]*".
_ITEM = re.compile(r"(?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]|[^,])+")
SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


def items_in(text: str) -> list[str]:
    """Of a comma-separated list."""
    return [item.strip() for item in _ITEM.findall(text) if item.strip()]


def _split_commas(value: object) -> object:
    return items_in(value) if isinstance(value, str) else value


def _parse_json(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except json.JSONDecodeError as error:
        raise ValueError(f'expected a table in JSON, like {{"key": "value"}} ({error.msg})') from None


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


def _delay_table(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        return _parse_json(value)
    return value if isinstance(value, dict) else {"*": value}


def web_url(text: str) -> str:
    text = text.strip()
    if text.startswith((".", "/", "~")):
        raise ValueError("expected the address of a web page, like https://example.org/, not a path")
    url = text if "://" in text else f"https://{text}"
    if urls.has_other_scheme(url):
        raise ValueError("expected an http or https URL")
    if not urls.is_valid(url):
        raise ValueError("not a valid URL")
    return urls.parts(url).href.partition("#")[0]


def _start(text: str) -> str:
    """A URL; or an absolute path, which ends in a separator unless it is a file's."""
    text = text.strip()
    if text.startswith("file://"):
        text = url2pathname(urlsplit(text).path)
    if not _is_path(text):
        return web_url(text)
    path = Path(text).expanduser()
    if path.is_file():
        return str(path.parent.resolve() / path.name)
    return os.path.join(os.path.realpath(path), "")  # noqa: PTH118


def _is_path(text: str) -> bool:
    """`example.org` is a server even beside a folder of that name; `README.md` only if there is no file."""
    if text.startswith((".", "/", "~")) or os.path.isabs(text):  # noqa: PTH117
        return True
    first = re.split(r"[/\\]", text)[0]
    if first.lower().endswith(HTML_ENDINGS + MARKDOWN_ENDINGS):
        return not first.lower().endswith(".md") or os.path.exists(first)  # noqa: PTH110
    return not re.search("[.:]|^localhost$", first) and os.path.isdir(first)  # noqa: PTH112


def _base_url(url: str) -> str:
    parsed = urls.parts(url)
    return f"{parsed.origin}{parsed.pathname.removesuffix('/index.html').removesuffix('/')}/"


def _server(text: str) -> str:
    """`host`, `host:port` or `*.host`. People paste URLs too."""
    name = re.sub("^https?://", "", text.strip()).rstrip("/")
    wildcard = "*." if name.startswith("*.") else ""
    name = name.removeprefix("*.")
    if re.search(r"[/*@?#]", name) or not urls.is_valid(f"https://{name}"):
        raise ValueError("expected a server, like example.org, example.org:8080 or *.example.org")
    return wildcard + urls.server_of(f"https://{name}").removesuffix(":80")


def _server_or_any(text: str) -> str:
    return text if text == "*" else _server(text)


def _pin_target(text: str) -> str:
    """A pattern, or a bare host for all of it."""
    if text.startswith("*.") and "/" not in text:
        raise ValueError(f"a domain is one exact host; for subdomains, write '*://{text}/*'")
    if is_pattern(text):
        is_plain_url = not re.search(r"[*\[]", text) and text.count("/") > 2 and urls.is_web_url(text)
        return urls.parts(text).href.partition("#")[0] if is_plain_url else text
    if re.search("[/:]", text):
        return checked_pattern(text)
    return _server(text)


def _archive(value: object) -> object:
    if value is False or str(value).lower() in ("off", "false", "no", "none"):
        return "off"
    return _archive_url(str(value)).rstrip("/").removesuffix("/web")


def _archive_url(text: str) -> str:
    if not urls.is_web_url(text.strip()) or urls.parts(text).has_credentials():
        raise ValueError("expected an http or https URL, with no login in it")
    return urls.parts(text).href


def _archive_keys(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-9;-~]+:[!-~]+", secret.get_secret_value().strip()):
        raise ValueError("expected access-key:secret-key")
    return SecretStr(secret.get_secret_value().strip())


def _titles(value: object) -> object:
    return [title.strip() for title in value.split("|") if title.strip()] if isinstance(value, str) else value


def _as_texts(value: object) -> object:
    listed = [value] if isinstance(value, int) else _split_commas(value)
    return [str(item) for item in listed] if isinstance(listed, list) else listed


def _mail_domain(text: str) -> str:
    return _server(text.lstrip("@")).removeprefix("*.")


def _address(text: str) -> str:
    address = parseaddr(text)[1]
    unquoted = re.sub(r'"[^"]*"', "", text)
    if not is_mail_address(address) or re.search("[\r\n]", text) or unquoted.count("@") > 1:
        raise ValueError(f"{text!r} is not one mail address")
    return address.lower()


def _sender(text: str) -> str:
    _address(text)
    return text


def _selector(text: str) -> str:
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError:
        raise ValueError(f"{text!r} is not a CSS selector") from None
    return text


def _smtp_url(secret: SecretStr) -> SecretStr:
    try:
        url = urlsplit(secret.get_secret_value())
        usable = url.scheme in SMTP_PORTS and url.hostname and url.port != 0 and url.path in ("", "/")
    except ValueError:
        usable = False
    if not usable:
        raise ValueError(
            "expected smtp://, smtp+starttls:// or smtps://, then [user:password@]host[:port],"
            " with any / ? or # in the password percent-encoded"
        )
    return secret


def _login(secret: SecretStr) -> SecretStr:
    if ":" not in secret.get_secret_value():
        raise ValueError("expected user:password")
    return secret


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("a header's name has no blanks or colons")
    return name


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text):
        raise ValueError("a header's value is one line of text")
    return text


def _one_secret_line(secret: SecretStr) -> SecretStr:
    return SecretStr(_one_line(secret.get_secret_value().strip()))


def _existing_file(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


Listed = Annotated[tuple[T, ...], BeforeValidator(_split_commas)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
Limit = Annotated[int, Field(gt=0), BeforeValidator(_not_a_flag)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
TimeLimit = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
WebUrl = Annotated[str, AfterValidator(web_url)]
Start = Annotated[str, AfterValidator(_start)]
BaseUrl = Annotated[WebUrl, AfterValidator(_base_url)]
Server = Annotated[str, AfterValidator(_server)]
Pattern = Annotated[str, AfterValidator(checked_pattern)]
Selector = Annotated[str, AfterValidator(_selector)]
Extension = Annotated[str, AfterValidator(lambda text: text.lstrip("*.").lower())]
Address = Annotated[str, AfterValidator(_address)]
Sender = Annotated[str, AfterValidator(_sender)]
MailDomain = Annotated[str, AfterValidator(_mail_domain)]
SmtpUrl = Annotated[SecretStr, AfterValidator(_smtp_url)]
Login = Annotated[SecretStr, AfterValidator(_login)]
Line = Annotated[str, AfterValidator(_one_line)]
SecretLine = Annotated[SecretStr, AfterValidator(_one_secret_line)]
Place = Annotated[Path, AfterValidator(Path.expanduser)]
ExistingFile = Annotated[Place, AfterValidator(_existing_file)]
_AS_SHOWN = PlainSerializer(str, when_used="json")
DatabasePlace = Annotated[Path | ServerUrl, PlainValidator(database_place), _AS_SHOWN]
RedisUrl = Annotated[ServerUrl, PlainValidator(redis_url), _AS_SHOWN]
ScrapydUrl = Annotated[ServerUrl, PlainValidator(scrapyd_url), _AS_SHOWN]
Headers = Annotated[
    dict[Annotated[str, AfterValidator(_header_name)], SecretLine], BeforeValidator(_parse_json)
]
HostHeaders = Annotated[dict[Server, Headers], BeforeValidator(_parse_json)]
Maintainers = Annotated[dict[Pattern, Address], BeforeValidator(_parse_json)]
Delays = Annotated[
    dict[Annotated[str, AfterValidator(_server_or_any)], Seconds], BeforeValidator(_delay_table)
]
PinTable = Annotated[
    dict[Annotated[str, AfterValidator(_pin_target)], Literal["permalive", "permadead", "subscription"]],
    BeforeValidator(_parse_json),
]
Archive = Annotated[str, BeforeValidator(_archive)]
ArchiveUrl = Annotated[str, AfterValidator(_archive_url)]
ArchiveKeys = Annotated[SecretStr, AfterValidator(_archive_keys)]
ApiUrl = Annotated[WebUrl, AfterValidator(lambda url: url.partition("?")[0])]
Titles = Annotated[tuple[str, ...], BeforeValidator(_titles)]
Namespaces = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
