"""A wiki as its pages need it, and the preview that they share."""

from typing import NamedTuple

from flask import abort, request
from pydantic import ValidationError

from linkspider.config import Config
from linkspider.config.model import SECRET_KEYS
from linkspider.console.context import console, database, field, in_own_process
from linkspider.errors import LinkspiderError
from linkspider.render.edits import narrowed
from linkspider.spiders.preview import Trial, preview
from linkspider.store.runs import last_run
from linkspider.store.wikis import StoredWiki, WikiStore, known_wikis
from linkspider.wikibot.settings import with_citations
from linkspider.wikitext.profile import Options, Profile

_LONGEST_TEXT = 400_000
_SECONDS_AT_MOST = 90


class Wiki(NamedTuple):
    site: str
    stored: StoredWiki
    profile: Profile | None  # with the stored citations; None until a run has noted it

    @property
    def defaults(self) -> Options:
        return self.profile.options if self.profile else Options()


def asked_wiki() -> Wiki:
    site = field("site")
    if site not in known_wikis(database()):
        abort(404, "The bot has not run on such a wiki.")
    stored = WikiStore(database(), site).load()
    profile = (
        with_citations(Profile.model_validate(stored.profile), stored.citations) if stored.profile else None
    )
    return Wiki(site, stored, profile)


def previewed(site: str, profile: Profile | None, options: dict[str, object]) -> dict[str, object]:
    """What the template needs to show it."""
    text, title = request.form.get("text", "").replace("\r\n", "\n"), field("article")
    if profile is None:
        raise LinkspiderError(
            "run the bot on this wiki once, so that its profile is known; a dry run will do"
        )
    if bool(text.strip()) == bool(title):
        raise LinkspiderError(
            "nothing was saved. For a preview, give either an article's title or some wikitext"
        )
    if len(text) > _LONGEST_TEXT or "|" in title:
        raise LinkspiderError(f"a preview takes one title, or up to {_LONGEST_TEXT:,} characters")
    profile = profile.model_copy(update={"options": profile.options.model_copy(update=options)})
    result = in_own_process(preview, _config_of(site), Trial(profile, title, text, bool(field("all_dead"))))
    pieces = [narrowed(*piece) for piece in result.edit.pieces] if result.edit else []
    return {"result": result, "pieces": pieces, "mode": profile.options.mode}


def _config_of(site: str) -> Config:
    """That of the wiki's last run. No secret is stored, so those come from the console's own settings."""
    run, own = last_run(database(), site), console().config
    if run is None or not run.settings.get("api"):
        raise LinkspiderError("the last run under this name was not on a wiki")
    try:
        config = Config.model_validate(run.settings)
    except ValidationError as error:
        raise LinkspiderError(
            f"the settings of the wiki's last run no longer hold: {error.errors()[0]['msg']}"
        ) from None
    changes: dict[str, object] = {
        "db": own.db,
        "apply": False,
        "max_time": _SECONDS_AT_MOST,
        "archive_time": _SECONDS_AT_MOST / 2,
    }
    if run.was_logged_in and not config.archive:
        changes["archive"] = "off"
    if own.api == config.api:
        # With a site in the same settings, the other logins are that site's.
        changes |= {key: getattr(own, key) for key in (("wiki_password",) if own.url else SECRET_KEYS)}
    return config.model_copy(update=changes)
