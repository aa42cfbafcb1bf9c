"""What a wiki says about itself."""

from collections.abc import Iterable
from urllib.parse import quote

from linkspider import urls
from linkspider.errors import SettingsError
from linkspider.mediawiki.api import Api, Json
from linkspider.mediawiki.pages import in_calls
from linkspider.wikitext.dialect import Installation

_TEMPLATES = 10


class Site:
    def __init__(self, api_url: str, info: Json) -> None:
        self._api_url = api_url
        self._general = info["general"]
        self.language: str = self._general["lang"]
        self._tags = frozenset(tag.strip("<>") for tag in info.get("extensiontags", ()))
        self._names = {each["id"]: each["name"] for each in info["namespaces"].values()}
        self._templates_heed_case = info["namespaces"][str(_TEMPLATES)].get("case") == "case-sensitive"
        spellings = (
            each for key in ("name", "canonical") for each in _named(info["namespaces"].values(), key)
        )
        self._numbers = dict([*spellings, *_named(info.get("namespacealiases", ()), "alias"), ("main", 0)])

    def url_of(self, title: str) -> str:
        path = self._general["articlepath"].replace("$1", quote(title.replace(" ", "_"), safe="/:;@$!*(),"))
        return urls.resolve(self._api_url, self._general["server"] + path) or self._api_url

    def talk_title(self, title: str, namespace: int) -> str | None:
        """None for a page that is a talk page itself."""
        if namespace % 2 or namespace + 1 not in self._names:
            return None
        return f"{self._names[namespace + 1]}:{title.partition(':')[2] if namespace else title}"

    def is_talk(self, title: str) -> bool:
        prefix, colon, _ = title.partition(":")
        return bool(colon) and self._numbers.get(prefix.lower(), 0) % 2 == 1

    def namespace_numbers(self, written: Iterable[str]) -> list[int]:
        known = {str(number): number for number in self._names} | self._numbers
        numbers = set()
        for name in written:
            if known.get(name.replace("_", " ").lower(), -1) < 0:
                raise SettingsError(f"namespaces: the wiki has no namespace {name!r}")
            numbers.add(known[name.replace("_", " ").lower()])
        return sorted(numbers)

    async def installation(self, api: Api, templates: Iterable[str]) -> Installation:
        """Of the `templates`, it holds those that the wiki has."""
        targets: dict[str, str] = {}
        aliases: dict[str, set[str]] = {}
        for some in in_calls(f"Template:{name}" for name in sorted(templates)):
            async for part in api.query(
                titles=some, redirects=1, prop="redirects", rdnamespace=_TEMPLATES, rdlimit="max"
            ):
                targets |= {_bare(each["from"]): _bare(each["to"]) for each in part.get("redirects", ())}
                for page in (page for page in part.get("pages", ()) if "pageid" in page):
                    names = aliases.setdefault(_bare(page["title"]), {_bare(page["title"])})
                    names.update(_bare(each["title"]) for each in page.get("redirects", ()))
        found = {
            name: frozenset(aliases[target])
            for name in templates
            if (target := targets.get(name, name)) in aliases
        }
        prefixes = frozenset(name for name, number in self._numbers.items() if number == _TEMPLATES)
        own = (
            self.url_of("$1").partition("$1")[0],
            self._api_url,
            self._general["server"] + self._general["script"],
        )
        own_urls = tuple(url.partition("//")[2] for url in own)
        return Installation(found, prefixes, self._tags, self._templates_heed_case, own_urls)


async def read_site(api: Api, api_url: str) -> Site:
    info = await api.first(meta="siteinfo", siprop="general|namespaces|namespacealiases|extensiontags")
    if "general" not in info:
        raise SettingsError(
            f"api: {api_url} is no MediaWiki API; the wiki's Special:Version names its api.php"
        )
    return Site(api_url, info)


def _named(namespaces: Iterable[Json], key: str) -> list[tuple[str, int]]:
    return [(each[key].lower(), each["id"]) for each in namespaces if each.get(key)]


def _bare(title: str) -> str:
    return title.partition(":")[2]
