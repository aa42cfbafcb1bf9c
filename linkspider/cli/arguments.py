"""The command line's grammar. Every setting is a flag, made from the settings' model."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from linkspider import __version__
from linkspider.config import Config
from linkspider.config.loader import suggest_key
from linkspider.config.values import split_list
from linkspider.errors import SettingsError

_CONFIG_FIELDS = Config.model_fields
_BOOLEAN_KEYS = {key for key, field in _CONFIG_FIELDS.items() if field.annotation in (bool, bool | None)}
_LIST_KEYS = {key for key, field in _CONFIG_FIELDS.items() if isinstance(field.default, tuple)} - {"titles"}
_BOOLEAN_WORDS = {"true", "false", "yes", "no", "on", "off", "1", "0"}
_MAIL_KEYS = ("smtp", "mail_from", "ca_file", "timeout", "db")
_REQUEST_KEYS = ("timeout", "user_agent", "allow_private", "ca_file")
_ARCHIVE_KEYS = ("archive", "timemaps", "archive_delay", *_REQUEST_KEYS)
_RECHECK_KEYS = (
    *("domains", "exclude", "offsite", "deep", "render", "browser", "max_time", "retries", "max_wait"),
    *("host_delay", "min_delay", "concurrency", "site_concurrency", *_REQUEST_KEYS),
    *("auth", "cookie", "headers", "host_headers", "pins", "db"),
)
_WIKI_ONLY_KEYS = (
    *("api", "wiki_user", "wiki_password", "profile", "namespaces", "titles", "apply", "mode", "edit_delay"),
    *("scan", "tag_override", "convert_to_cites", "batch_size", "maxlag"),
)
_SITE_ONLY_KEYS = (
    *("url", "domains", "include", "ignore_selectors", "robots", "sitemaps", "render", "browser", "resume"),
    *("site_concurrency", "skip_actions", "max_depth", "max_repeats", "max_variants", "calendar_past"),
    *("calendar_future", "conditional", "base_url", "fail_on", "redis", "run_id", "worker_timeout"),
)
_CONSOLE_ONLY_KEYS = ("scrapyd", "scrapyd_project")
_RUN_KEYS = [key for key in _CONFIG_FIELDS if key not in _CONSOLE_ONLY_KEYS]
_FIX_KEYS = (*(key for key in _RECHECK_KEYS if key not in ("deep", "render", "browser")), "max_page_size")
_LINK_ADMIN_KEYS = ("db", "pins", "archive", "retries", *_REQUEST_KEYS)
_PIN_CHOICES = ("permalive", "permadead", "subscription", "auto")
_MIN_WIDTH = 20


class _CommandLineParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}; see '{self.prog} --help'")


def parse_arguments(words: Sequence[str]) -> Namespace:
    """The settings among them are in `settings`."""
    parser = _build_parser()
    arguments, unknown = parser.parse_known_args(list(_normalize_flags(words or ["--help"])))
    # argparse takes no second positional word once a flag has come between.
    if (
        arguments.command == "state"
        and arguments.state is None
        and len(unknown) == 1
        and unknown[0] in _PIN_CHOICES
    ):
        arguments.state = unknown.pop()
    _reject_unknown(unknown, arguments.command)
    given = {key: value for key, value in vars(arguments).items() if key in (*_CONFIG_FIELDS, "config")}
    arguments.settings = {
        key: _flatten_list_flag(value) if key in _LIST_KEYS else value for key, value in given.items()
    }
    if start := getattr(arguments, "start", None):
        arguments.settings["url" if arguments.command == "check" else "api"] = start
    return arguments


def _flatten_list_flag(lists: list[str]) -> list[str] | str:
    """The items of a flag that may be repeated. An empty text brings back the default."""
    return [item for text in lists for item in split_list(text)] or ""


def _build_parser() -> ArgumentParser:
    parser = _CommandLineParser(
        prog="linkspider", description="Finds a site's dead links and mails each page's maintainer."
    )
    parser.add_argument("--version", action="version", version=f"linkspider {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, job: str, reads_report: bool = False, epilog: str | None = None) -> ArgumentParser:
        usage = {
            "check": "%(prog)s [URL|FOLDER] [flags]",
            "fix": "%(prog)s FOLDER --report DIR [--write] [flags]",
            "recheck": "%(prog)s DIR [flags]",
            "wiki": "%(prog)s [API] [flags]",
        }.get(name)
        added = commands.add_parser(
            name, help=job, description=job, usage=usage, epilog=epilog, allow_abbrev=False
        )
        if reads_report:
            added.add_argument("folder", type=_parse_report_folder, metavar="DIR", help="a report folder")
        return added

    exits = "Exits with 0 if nothing is broken, 1 if something is, and 2 if it could not do its job."
    check = command(
        "check", "check a site or a folder, write its report and mail the maintainers", epilog=exits
    )
    check.add_argument(
        "start",
        nargs="?",
        metavar="URL|FOLDER",
        help="the start page, or a folder; else url in linkspider.toml",
    )
    _add_config_flags(check, (key for key in _RUN_KEYS if key not in _WIKI_ONLY_KEYS))
    _add_fix_arguments(command("fix", "repair a report's dead and moved links in source files, as a diff"))
    wiki = command("wiki", "check a MediaWiki wiki's links, and with --apply repair the dead")
    wiki.add_argument("start", nargs="?", metavar="API", help="its api.php; else api in linkspider.toml")
    _add_config_flags(
        wiki, dict.fromkeys(key for key in (*_WIKI_ONLY_KEYS, *_RUN_KEYS) if key not in _SITE_ONLY_KEYS)
    )
    _add_wiki_settings_arguments(
        command("wiki-settings", "show or change a wiki's stored settings and its off switch")
    )
    _add_reviews_arguments(command("reviews", "list, accept or decline reports that the wiki bot was wrong"))
    tree = command("tree", "print the link structure of a checked site", reads_report=True)
    tree.add_argument("--root", metavar="URL", help="start at this URL or path instead of the start page")
    tree.add_argument(
        "--width", type=_parse_width, metavar="N", help="cut lines at N characters (default: the terminal's)"
    )
    recheck = command("recheck", "test a report's failed links again", reads_report=True, epilog=exits)
    _add_config_flags(recheck, _RECHECK_KEYS)
    _add_config_flags(
        command("mail", "send a report's mails that are not yet sent", reads_report=True), _MAIL_KEYS
    )
    _add_state_arguments(
        command("state", "show a link's history, or pin its state; with no URL, list the pins")
    )
    _add_archive_arguments(command("archive", "find an archive copy of a URL, or explain an archive's URL"))
    _add_serve_arguments(command("serve", "start the web console"))
    asked = "A password is asked for, or read from standard input."
    _add_account_arguments(command("account", "list, make or change the console's accounts", epilog=asked))
    _add_copy_arguments(command("copy", "copy a SQLite database into an empty PostgreSQL one"))
    demo = command("demo", "check a small built-in site; needs no network")
    demo.add_argument("--out", default="reports/demo", metavar="DIR", help="the report folder")
    demo.add_argument(
        "--serve", action="store_true", help="keep the site up, so that the report's links open"
    )
    return parser


def _add_fix_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="?",
        type=_parse_path,
        metavar="FOLDER",
        help="of HTML, Markdown and reStructuredText",
    )
    parser.add_argument(
        "--report",
        required=True,
        type=_parse_report_folder,
        metavar="DIR",
        help="the report folder of a check",
    )
    parser.add_argument("--write", action="store_true", help="change the files")
    parser.add_argument("--now", action="store_true", help="take a 404, a 410 or a vanished domain as dead")
    parser.add_argument(
        "--csv", type=_parse_path, metavar="FILE", help="write old and new URLs; needs no FOLDER"
    )
    _add_config_flags(parser, _FIX_KEYS)


def _add_state_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", metavar="URL")
    parser.add_argument(
        "state", nargs="?", choices=_PIN_CHOICES, metavar="STATE", help=f"{', '.join(_PIN_CHOICES)} (no pin)"
    )
    parser.add_argument("--domain", action="store_true", help="all URLs on this exact host")
    parser.add_argument("--why", "--reason", default="", metavar="TEXT", help="kept with the pin")
    parser.add_argument("--by", metavar="NAME", help="who pins it (default: your login name)")
    parser.add_argument("--check", action="store_true", help="check it now, and add that to its history")
    parser.add_argument("--archive-url", metavar="URL", help="set its archive copy; '' removes it")
    _add_config_flags(parser, _LINK_ADMIN_KEYS)


def _add_wiki_settings_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("start", nargs="?", metavar="API")
    parser.add_argument(
        "--off", dest="on", action="store_false", default=None, help="stop before the next edit"
    )
    parser.add_argument("--on", action="store_true", default=None, help="let the bot edit again")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="an empty value removes it"
    )
    parser.add_argument("--scan-again", metavar="HOST", help="forget that it needs a subscription")
    parser.add_argument("--by", metavar="NAME", help="who does it (default: your login name)")
    _add_config_flags(parser, ("db", "site"))


def _add_serve_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8410, help="0 takes a free one (default: 8410)")
    _add_config_flags(parser, (*_LINK_ADMIN_KEYS, *_CONSOLE_ONLY_KEYS))


def _add_account_arguments(parser: ArgumentParser) -> None:
    actions = ("list", "add", "password", "role", "remove")
    parser.add_argument("action", nargs="?", default="list", choices=actions)
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--role", choices=("view", "admin"), help="what it may do")
    parser.add_argument("--by", metavar="NAME", help="who does it (default: your login name)")
    _add_config_flags(parser, ("db",))


def _add_copy_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FILE", help="such as reports/linkspider.db")
    parser.add_argument("to", nargs="?", metavar="URL", help="postgresql://…; else the setting db")
    _add_config_flags(parser, ("db",))


def _add_reviews_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "accept", "decline", "report"))
    parser.add_argument(
        "subject", nargs="?", metavar="N|URL", help="a report's number; or the link to report"
    )
    parser.add_argument("--all", action="store_true", help="list those that are decided too")
    parser.add_argument("--pin", action="store_true", help="on accepting, pin the link as permalive")
    parser.add_argument("--why", default="", metavar="TEXT", help="kept with a new report")
    parser.add_argument("--by", metavar="NAME", help="who does it (default: your login name)")
    _add_config_flags(parser, ("db", "api", "site"))


def _add_archive_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("target", metavar="URL")
    parser.add_argument("--near", metavar="DATE", help="when the page was good (default: now)")
    parser.add_argument("--of", metavar="URL", help="also say whether it is a copy of this URL")
    _add_config_flags(parser, _ARCHIVE_KEYS)


def _add_config_flags(parser: ArgumentParser, keys: Iterable[str]) -> None:
    parser.add_argument(
        "--config", default=SUPPRESS, metavar="FILE", help="the settings (default: linkspider.toml)"
    )
    chosen = list(keys)
    for key in dict.fromkeys(chosen + ["reports"] * ("db" in chosen)):  # the one says where the other lies
        field = _CONFIG_FIELDS[key]
        shows_default = isinstance(field.default, int | Path) or key in ("render", "fail_on")
        parser.add_argument(
            _flag_name(key),
            action="append" if key in _LIST_KEYS else "store",
            default=SUPPRESS,
            metavar="[true|false]" if key in _BOOLEAN_KEYS else "A,B" if key in _LIST_KEYS else "VALUE",
            help=f"{field.description}{f' (default: {str(field.default).lower()})' if shows_default else ''}",
        )


def _flag_name(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _normalize_flags(words: Sequence[str]) -> Iterator[str]:
    """Takes `--deep`, `--no-robots` and `--host_delay` too, and keeps `--deep URL` from eating the URL."""
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, equals, value = word.partition("=")
        key = name.removeprefix("--").replace("-", "_") if name.startswith("--") else ""
        if key.startswith("no_") and key[3:] in _BOOLEAN_KEYS and not equals:
            yield f"{_flag_name(key[3:])}=false"
        elif key in _BOOLEAN_KEYS and not equals and following.lower() not in _BOOLEAN_WORDS:
            yield f"{_flag_name(key)}=true"
        else:
            yield _flag_name(key) + equals + value if key in _CONFIG_FIELDS else word


def _reject_unknown(unknown: list[str], command: str) -> None:
    """It never quotes a value, which may be a secret."""
    flag = next((word.partition("=")[0] for word in unknown if word.startswith("-")), None)
    if flag and command in ("check", "wiki"):
        raise SettingsError(
            f"{flag}: no such flag; the nearest is {_flag_name(suggest_key(flag.lstrip('-')))}"
        )
    if unknown:
        problem = f"{flag}: no such flag" if flag else "too many arguments"
        raise SettingsError(f"{problem}; see 'linkspider {command} --help'")


def _parse_path(text: str) -> Path:
    return Path(text).expanduser()


def _parse_report_folder(text: str) -> Path:
    path = _parse_path(text)
    # The summary prints the path of index.html, so that is what gets pasted.
    return path.parent if path.is_file() else path


def _parse_width(text: str) -> int:
    if not text.isdecimal() or int(text) < _MIN_WIDTH:
        raise ArgumentTypeError(f"expected a number, {_MIN_WIDTH} or more")
    return int(text)
