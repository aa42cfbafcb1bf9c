"""Gets ready for a pass: logs in, and learns the wiki's conventions."""

from linkspider.archives.addresses import KnownServices
from linkspider.config import Config
from linkspider.errors import SettingsError
from linkspider.mediawiki.api import Api, ApiError
from linkspider.mediawiki.session import Session
from linkspider.mediawiki.site import Site, read_site
from linkspider.wikibot.settings import best_profile
from linkspider.wikitext.dialect import Dialect, templates_named_in
from linkspider.wikitext.loading import SHIPPED, load_profile


async def enter(api: Api, session: Session, config: Config) -> tuple[Site, bool]:
    """Also gives whether anyone may read the wiki."""
    try:
        site = await read_site(api, config.start_url)
    except ApiError as error:
        if error.code != "readapidenied":
            raise
        if not config.wiki_password:
            raise SettingsError(
                "only its users may read this wiki: set wiki_user and wiki_password"
            ) from None
        await session.log_in()
        return await read_site(api, config.start_url), False
    await session.log_in()
    return site, True


async def dialect_of(api: Api, site: Site, config: Config, services: KnownServices) -> tuple[str, Dialect]:
    """With the name of its profile."""
    profiles = {name: load_profile(name) for name in ([config.profile] if config.profile else SHIPPED)}
    installation = await site.installation(api, set().union(*map(templates_named_in, profiles.values())))
    name = best_profile(profiles, installation, site.language)
    return name, Dialect(profiles[name], installation, services)
