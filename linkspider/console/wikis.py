"""A wiki's off switch and options."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from linkspider.config import Config
from linkspider.console.context import PAGE_SIZE, database, field, number, who
from linkspider.console.previewing import Wiki, asked_wiki, previewed
from linkspider.errors import LinkspiderError
from linkspider.steering import wikis
from linkspider.store.wikis import WikiStore, known_wikis
from linkspider.text import sentence
from linkspider.wikitext.profile import Options

pages = Blueprint("wikis", __name__)


@pages.get("/wikis")
def listed() -> ResponseReturnValue:
    sites, start = known_wikis(database()), number("after")
    if len(sites) == 1:
        return redirect(url_for(".settings", site=sites[0]))
    rows = [(site, WikiStore(database(), site).load().is_on) for site in sites[start : start + PAGE_SIZE]]
    return render_template(
        "wikis.html", rows=rows, after=start + PAGE_SIZE if len(sites) > start + PAGE_SIZE else None
    )


@pages.get("/wiki")
def settings() -> ResponseReturnValue:
    wiki = asked_wiki()
    return _settings_page(
        wiki, {key: _as_typed(wiki.stored.options.get(key, "")) for key in Options.model_fields}
    )


def _settings_page(
    wiki: Wiki, typed: dict[str, str], problem: str = "", preview: dict[str, object] | None = None
) -> ResponseReturnValue:
    options = [
        (
            key,
            sentence(Config.model_fields[key].description),
            _as_typed(default),
            typed[key],
            _first_shown(key, typed),
        )
        for key, default in wiki.defaults
    ]
    paywalls, start = sorted(WikiStore(database(), wiki.site).paywalls()), number("after")
    page = render_template(
        "wiki.html",
        wiki=wiki,
        options=options,
        paywalls=paywalls[start : start + PAGE_SIZE],
        after=start + PAGE_SIZE if len(paywalls) > start + PAGE_SIZE else None,
        problem=problem,
        preview=preview,
    )
    return page, 400 if problem else 200


def _first_shown(key: str, typed: dict[str, str]) -> str:
    return request.form.get(f"was_{key}", typed[key])


def _as_typed(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


@pages.post("/wiki")
def change_options() -> ResponseReturnValue:
    wiki, typed = asked_wiki(), {key: field(key) for key in Options.model_fields}
    try:
        changes = wikis.checked_options(typed)
        if field("do") == "preview":
            return _settings_page(
                wiki, typed, preview=previewed(wiki.site, wiki.profile, wikis.with_changes({}, changes))
            )
    except LinkspiderError as error:
        return _settings_page(wiki, typed, sentence(error))
    # Somebody else may have set one of the others since the form was shown.
    own = {key: value for key, value in changes.items() if typed[key] != field(f"was_{key}")}
    wikis.set_options(database(), who(), wiki.site, own)
    return _back(wiki, "The options are saved. A running bot takes them up at its next batch.")


@pages.post("/wiki/switch")
def switch() -> ResponseReturnValue:
    wiki, is_on = asked_wiki(), field("to") == "on"
    wikis.switch(database(), who(), wiki.site, is_on)
    return _back(
        wiki, "The bot may edit again, from its next run." if is_on else "The bot stops before its next edit."
    )


@pages.post("/wiki/scan-again")
def scan_again() -> ResponseReturnValue:
    wiki = asked_wiki()
    wikis.scan_again(database(), who(), wiki.site, field("host"))
    return _back(wiki, "The domain is scanned again, unless a reference still marks it.")


def _back(wiki: Wiki, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".settings", site=wiki.site), 303)
