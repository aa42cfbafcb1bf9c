"""What a wiki says about itself."""

from collections.abc import Iterable
from urllib.parse import quote

from linkspider.core import urls
from linkspider.errors import SettingsError
from linkspider.wiki.api.client import Json, WikiApiClient
from linkspider.wiki.api.pages import batch_titles
from linkspider.wiki.wikitext.dialect import WikiInstallation

_NS_TEMPLATE = 10


class SiteInfo:
    def __init__(self, api_url: str, info: Json) -> None:
        self._api_url = api_url
        self._general = info["general"]
        self.language: str = self._general["lang"]
        self._extension_tags = frozenset(tag.strip("<>") for tag in info.get("extensiontags", ()))
        self._namespace_names = {each["id"]: each["name"] for each in info["namespaces"].values()}
        self._templates_are_case_sensitive = (
            info["namespaces"][str(_NS_TEMPLATE)].get("case") == "case-sensitive"
        )
        spellings = (
            each
            for key in ("name", "canonical")
            for each in _namespace_name_pairs(info["namespaces"].values(), key)
        )
        self._namespace_ids = dict(
            [*spellings, *_namespace_name_pairs(info.get("namespacealiases", ()), "alias"), ("main", 0)]
        )

    def page_url(self, title: str) -> str:
        path = self._general["articlepath"].replace("$1", quote(title.replace(" ", "_"), safe="/:;@$!*(),"))
        return urls.resolve(self._api_url, self._general["server"] + path) or self._api_url

    def talk_title(self, title: str, namespace: int) -> str | None:
        """None for a page that is a talk page itself."""
        if namespace % 2 or namespace + 1 not in self._namespace_names:
            return None
        return f"{self._namespace_names[namespace + 1]}:{title.partition(':')[2] if namespace else title}"

    def is_talk_page(self, title: str) -> bool:
        prefix, colon, _ = title.partition(":")
        return bool(colon) and self._namespace_ids.get(prefix.lower(), 0) % 2 == 1

    def resolve_namespaces(self, written: Iterable[str]) -> list[int]:
        known = {str(number): number for number in self._namespace_names} | self._namespace_ids
        numbers = set()
        for name in written:
            if known.get(name.replace("_", " ").lower(), -1) < 0:
                raise SettingsError(f"namespaces: the wiki has no namespace {name!r}")
            numbers.add(known[name.replace("_", " ").lower()])
        return sorted(numbers)

    async def fetch_installation(self, api: WikiApiClient, templates: Iterable[str]) -> WikiInstallation:
        """Of the `templates`, it holds those that the wiki has."""
        targets: dict[str, str] = {}
        aliases: dict[str, set[str]] = {}
        for some in batch_titles(f"Template:{name}" for name in sorted(templates)):
            async for part in api.query(
                titles=some, redirects=1, prop="redirects", rdnamespace=_NS_TEMPLATE, rdlimit="max"
            ):
                targets |= {
                    _strip_namespace(each["from"]): _strip_namespace(each["to"])
                    for each in part.get("redirects", ())
                }
                for page in (page for page in part.get("pages", ()) if "pageid" in page):
                    names = aliases.setdefault(
                        _strip_namespace(page["title"]), {_strip_namespace(page["title"])}
                    )
                    names.update(_strip_namespace(each["title"]) for each in page.get("redirects", ()))
        found = {
            name: frozenset(aliases[target])
            for name in templates
            if (target := targets.get(name, name)) in aliases
        }
        prefixes = frozenset(name for name, number in self._namespace_ids.items() if number == _NS_TEMPLATE)
        own = (
            self.page_url("$1").partition("$1")[0],
            self._api_url,
            self._general["server"] + self._general["script"],
        )
        own_urls = tuple(url.partition("//")[2] for url in own)
        return WikiInstallation(
            found, prefixes, self._extension_tags, self._templates_are_case_sensitive, own_urls
        )


async def fetch_siteinfo(api: WikiApiClient, api_url: str) -> SiteInfo:
    info = await api.query_once(meta="siteinfo", siprop="general|namespaces|namespacealiases|extensiontags")
    if "general" not in info:
        raise SettingsError(
            f"api: {api_url} is no MediaWiki API; the wiki's Special:Version names its api.php"
        )
    return SiteInfo(api_url, info)


def _namespace_name_pairs(namespaces: Iterable[Json], key: str) -> list[tuple[str, int]]:
    return [(each[key].lower(), each["id"]) for each in namespaces if each.get(key)]


def _strip_namespace(title: str) -> str:
    return title.partition(":")[2]
