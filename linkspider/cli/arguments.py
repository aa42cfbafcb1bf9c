"""The command line's grammar. Every setting is a flag, made from the settings' model."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from linkspider import __version__
from linkspider.config import Config
from linkspider.config.sources import nearest_key
from linkspider.config.values import items_in
from linkspider.errors import SettingsError

_FIELDS = Config.model_fields
_SWITCHES = {key for key, field in _FIELDS.items() if field.annotation in (bool, bool | None)}
_LISTS = {key for key, field in _FIELDS.items() if isinstance(field.default, tuple)} - {"titles"}
_TRUTH_VALUES = {"true", "false", "yes", "no", "on", "off", "1", "0"}
_FOR_MAIL = ("smtp", "mail_from", "ca_file", "timeout", "db")
_FOR_REQUESTS = ("timeout", "user_agent", "allow_private", "ca_file")
_FOR_ARCHIVE = ("archive", "timemaps", "archive_delay", *_FOR_REQUESTS)
_FOR_RECHECK = (
    *("domains", "exclude", "offsite", "deep", "render", "browser", "max_time", "retries", "max_wait"),
    *("host_delay", "concurrency", "site_concurrency", *_FOR_REQUESTS),
    *("auth", "cookie", "headers", "host_headers", "pins", "db"),
)
_ONLY_FOR_WIKIS = (
    *("api", "wiki_user", "wiki_password", "profile", "namespaces", "titles", "apply", "mode", "edit_delay"),
    *("scan", "tag_override", "convert_to_cites", "batch_size", "maxlag"),
)
_ONLY_FOR_SITES = (
    *("url", "domains", "include", "ignore_selectors", "robots", "sitemaps", "render", "browser", "resume"),
    *("site_concurrency", "skip_actions", "max_depth", "max_repeats", "max_variants", "calendar_past"),
    *("calendar_future", "conditional", "base_url", "fail_on", "redis", "run_id", "worker_timeout"),
)
_ONLY_FOR_CONSOLE = ("scrapyd", "scrapyd_project")
_FOR_RUNS = [key for key in _FIELDS if key not in _ONLY_FOR_CONSOLE]
_FOR_FIX = (*(key for key in _FOR_RECHECK if key not in ("deep", "render", "browser")), "max_page_size")
_FOR_LINKS = ("db", "pins", "archive", "retries", *_FOR_REQUESTS)
_PINS = ("permalive", "permadead", "subscription", "auto")
_NARROWEST = 20


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}; see '{self.prog} --help'")


def parse_arguments(words: Sequence[str]) -> Namespace:
    """The settings among them are in `settings`."""
    parser = _parser()
    arguments, unknown = parser.parse_known_args(list(_spelled_out(words or ["--help"])))
    # argparse takes no second positional word once a flag has come between.
    if arguments.command == "state" and arguments.state is None and len(unknown) == 1 and unknown[0] in _PINS:
        arguments.state = unknown.pop()
    _refuse(unknown, arguments.command)
    given = {key: value for key, value in vars(arguments).items() if key in (*_FIELDS, "config")}
    arguments.settings = {key: _joined(value) if key in _LISTS else value for key, value in given.items()}
    if start := getattr(arguments, "start", None):
        arguments.settings["url" if arguments.command == "check" else "api"] = start
    return arguments


def _joined(lists: list[str]) -> list[str] | str:
    """The items of a flag that may be repeated. An empty text brings back the default."""
    return [item for text in lists for item in items_in(text)] or ""


def _parser() -> ArgumentParser:
    parser = _Parser(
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
            added.add_argument("folder", type=_report_folder, metavar="DIR", help="a report folder")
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
    _add_settings(check, (key for key in _FOR_RUNS if key not in _ONLY_FOR_WIKIS))
    _add_fix(command("fix", "repair a report's dead and moved links in source files, as a diff"))
    wiki = command("wiki", "check a MediaWiki wiki's links, and with --apply repair the dead")
    wiki.add_argument("start", nargs="?", metavar="API", help="its api.php; else api in linkspider.toml")
    _add_settings(
        wiki, dict.fromkeys(key for key in (*_ONLY_FOR_WIKIS, *_FOR_RUNS) if key not in _ONLY_FOR_SITES)
    )
    _add_wiki_settings(command("wiki-settings", "show or change a wiki's stored settings and its off switch"))
    _add_reviews(command("reviews", "list, accept or decline reports that the wiki bot was wrong"))
    tree = command("tree", "print the link structure of a checked site", reads_report=True)
    tree.add_argument("--root", metavar="URL", help="start at this URL or path instead of the start page")
    tree.add_argument(
        "--width", type=_width, metavar="N", help="cut lines at N characters (default: the terminal's)"
    )
    recheck = command("recheck", "test a report's failed links again", reads_report=True, epilog=exits)
    _add_settings(recheck, _FOR_RECHECK)
    _add_settings(
        command("mail", "send a report's mails that are not yet sent", reads_report=True), _FOR_MAIL
    )
    _add_state(command("state", "show a link's history, or pin its state; with no URL, list the pins"))
    _add_archive(command("archive", "find an archive copy of a URL, or explain an archive's URL"))
    _add_serve(command("serve", "start the web console"))
    asked = "A password is asked for, or read from standard input."
    _add_account(command("account", "list, make or change the console's accounts", epilog=asked))
    _add_copy(command("copy", "copy a SQLite database into an empty PostgreSQL one"))
    demo = command("demo", "check a small built-in site; needs no network")
    demo.add_argument("--out", default="reports/demo", metavar="DIR", help="the report folder")
    demo.add_argument(
        "--serve", action="store_true", help="keep the site up, so that the report's links open"
    )
    return parser


def _add_fix(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="?", type=_path, metavar="FOLDER", help="of HTML, Markdown and reStructuredText"
    )
    parser.add_argument(
        "--report", required=True, type=_report_folder, metavar="DIR", help="the report folder of a check"
    )
    parser.add_argument("--write", action="store_true", help="change the files")
    parser.add_argument("--now", action="store_true", help="take a 404, a 410 or a vanished domain as dead")
    parser.add_argument("--csv", type=_path, metavar="FILE", help="write old and new URLs; needs no FOLDER")
    _add_settings(parser, _FOR_FIX)


def _add_state(parser: ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", metavar="URL")
    parser.add_argument(
        "state", nargs="?", choices=_PINS, metavar="STATE", help=f"{', '.join(_PINS)} (no pin)"
    )
    parser.add_argument("--domain", action="store_true", help="all URLs on this exact host")
    parser.add_argument("--why", "--reason", default="", metavar="TEXT", help="kept with the pin")
    parser.add_argument("--by", metavar="NAME", help="who pins it (default: your login name)")
    parser.add_argument("--check", action="store_true", help="check it now, and add that to its history")
    parser.add_argument("--archive-url", metavar="URL", help="set its archive copy; '' removes it")
    _add_settings(parser, _FOR_LINKS)


def _add_wiki_settings(parser: ArgumentParser) -> None:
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
    _add_settings(parser, ("db", "site"))


def _add_serve(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8410, help="0 takes a free one (default: 8410)")
    _add_settings(parser, (*_FOR_LINKS, *_ONLY_FOR_CONSOLE))


def _add_account(parser: ArgumentParser) -> None:
    actions = ("list", "add", "password", "role", "remove")
    parser.add_argument("action", nargs="?", default="list", choices=actions)
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--role", choices=("view", "admin"), help="what it may do")
    parser.add_argument("--by", metavar="NAME", help="who does it (default: your login name)")
    _add_settings(parser, ("db",))


def _add_copy(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FILE", help="such as reports/linkspider.db")
    parser.add_argument("to", nargs="?", metavar="URL", help="postgresql://…; else the setting db")
    _add_settings(parser, ("db",))


def _add_reviews(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "accept", "decline", "report"))
    parser.add_argument(
        "subject", nargs="?", metavar="N|URL", help="a report's number; or the link to report"
    )
    parser.add_argument("--all", action="store_true", help="list those that are decided too")
    parser.add_argument("--pin", action="store_true", help="on accepting, pin the link as permalive")
    parser.add_argument("--why", default="", metavar="TEXT", help="kept with a new report")
    parser.add_argument("--by", metavar="NAME", help="who does it (default: your login name)")
    _add_settings(parser, ("db", "api", "site"))


def _add_archive(parser: ArgumentParser) -> None:
    parser.add_argument("target", metavar="URL")
    parser.add_argument("--near", metavar="DATE", help="when the page was good (default: now)")
    parser.add_argument("--of", metavar="URL", help="also say whether it is a copy of this URL")
    _add_settings(parser, _FOR_ARCHIVE)


def _add_settings(parser: ArgumentParser, keys: Iterable[str]) -> None:
    parser.add_argument(
        "--config", default=SUPPRESS, metavar="FILE", help="the settings (default: linkspider.toml)"
    )
    chosen = list(keys)
    for key in dict.fromkeys(chosen + ["reports"] * ("db" in chosen)):  # the one says where the other lies
        field = _FIELDS[key]
        shows_default = isinstance(field.default, int | Path) or key in ("render", "fail_on")
        parser.add_argument(
            _flag(key),
            action="append" if key in _LISTS else "store",
            default=SUPPRESS,
            metavar="[true|false]" if key in _SWITCHES else "A,B" if key in _LISTS else "VALUE",
            help=f"{field.description}{f' (default: {str(field.default).lower()})' if shows_default else ''}",
        )


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _spelled_out(words: Sequence[str]) -> Iterator[str]:
    """Takes `--deep`, `--no-robots` and `--host_delay` too, and keeps `--deep URL` from eating the URL."""
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, equals, value = word.partition("=")
        key = name.removeprefix("--").replace("-", "_") if name.startswith("--") else ""
        if key.startswith("no_") and key[3:] in _SWITCHES and not equals:
            yield f"{_flag(key[3:])}=false"
        elif key in _SWITCHES and not equals and following.lower() not in _TRUTH_VALUES:
            yield f"{_flag(key)}=true"
        else:
            yield _flag(key) + equals + value if key in _FIELDS else word


def _refuse(unknown: list[str], command: str) -> None:
    """It never quotes a value, which may be a secret."""
    flag = next((word.partition("=")[0] for word in unknown if word.startswith("-")), None)
    if flag and command in ("check", "wiki"):
        raise SettingsError(f"{flag}: no such flag; the nearest is {_flag(nearest_key(flag.lstrip('-')))}")
    if unknown:
        problem = f"{flag}: no such flag" if flag else "too many arguments"
        raise SettingsError(f"{problem}; see 'linkspider {command} --help'")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _report_folder(text: str) -> Path:
    path = _path(text)
    # The summary prints the path of index.html, so that is what gets pasted.
    return path.parent if path.is_file() else path


def _width(text: str) -> int:
    if not text.isdecimal() or int(text) < _NARROWEST:
        raise ArgumentTypeError(f"expected a number, {_NARROWEST} or more")
    return int(text)
