"""The configurator of a wiki's citation templates."""

from hashlib import sha256
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from linkspider.console.context import database, field, number, who
from linkspider.console.previewing import Wiki, asked_wiki, previewed
from linkspider.errors import LinkspiderError
from linkspider.steering.wikis import set_citations
from linkspider.text import sentence
from linkspider.wikibot.settings import with_citations
from linkspider.wikitext.citations import ROLES, problems_in
from linkspider.wikitext.profile import Citation, Profile, Status

pages = Blueprint("citations", __name__)
_LISTS = ("names", *ROLES, "paywall_values")
_BLANK = Citation.model_construct(names=(), url=(), archive_url=())


@pages.get("/wiki/citation")
def edit() -> ResponseReturnValue:
    wiki, profile, old = _asked()
    return _page(wiki, _version_of(profile), _as_typed(old))


def _asked() -> tuple[Wiki, Profile, Citation]:
    """`number` counts from 1. With none, the citation is a new one."""
    wiki = asked_wiki()
    if wiki.profile is None or number("number") > len(wiki.profile.citations):
        abort(404, "There is no such citation template.")
    return wiki, wiki.profile, (_BLANK, *wiki.profile.citations)[number("number")]


def _page(
    wiki: Wiki,
    version: str,
    typed: dict[str, str],
    problems: dict[str, str] | None = None,
    problem: str = "",
    preview: dict[str, object] | None = None,
) -> ResponseReturnValue:
    page = render_template(
        "citation.html",
        wiki=wiki,
        number=number("number"),
        citations_version=version,
        typed=typed,
        statuses=sum(key.endswith("_dead") for key in typed),
        problems=problems or {},
        problem=problem or ("Some fields need another look." if problems else ""),
        preview=preview,
    )
    return page, 400 if problems or problem else 200


@pages.post("/wiki/citation")
def change() -> ResponseReturnValue:
    with database().exclusively():
        wiki, profile, old = _asked()
        if field("version") != _version_of(profile):
            abort(
                409, "The templates have been changed meanwhile. Go back to the wiki's page and start again."
            )
        typed = {key: field(key) for key in _as_typed(old)}
        others = [each for each in profile.citations if each is not old]
        if field("do") == "remove":
            return _saved(wiki, profile, others)
        new = _citation_from(typed, old)
        citations = [new if each is old else each for each in profile.citations] + [new] * (old is _BLANK)
        found = problems_in(new, profile.model_copy(update={"citations": others}))
        if problems := {name: sentence(text) for name, text in reversed(list(found))}:
            return _page(wiki, field("version"), typed, problems)
        if field("do") != "preview":
            return _saved(wiki, profile, citations)
    try:
        trial = with_citations(
            Profile.model_validate(wiki.stored.profile), [each.model_dump() for each in citations]
        )
        return _page(wiki, field("version"), typed, preview=previewed(wiki.site, trial, wiki.stored.options))
    except LinkspiderError as error:
        return _page(wiki, field("version"), typed, problem=sentence(error))


@pages.post("/wiki/citations/reset")
def reset() -> ResponseReturnValue:
    wiki, profile, _ = _asked()
    return _saved(wiki, profile, None)


def _saved(wiki: Wiki, profile: Profile, citations: list[Citation] | None) -> ResponseReturnValue:
    set_citations(database(), who(), wiki.site, profile.citations, citations)
    flash("The citation templates are saved. A running bot takes them up at its next batch.")
    return redirect(url_for("wikis.settings", site=wiki.site), 303)


def _version_of(profile: Profile) -> str:
    return sha256(profile.model_dump_json(include={"citations"}).encode()).hexdigest()


def _as_typed(citation: Citation) -> dict[str, str]:
    """With the fields of one more status, left blank."""
    values = {key: getattr(citation, key) for key in _LISTS}
    for n, status in enumerate([*map(dict, citation.status), dict.fromkeys(Status.model_fields, "")]):
        values |= {f"status{n}_{key}": value for key, value in status.items()}
    return {key: value if isinstance(value, str) else ", ".join(value) for key, value in values.items()}


def _citation_from(typed: dict[str, str], old: Citation) -> Citation:
    """It is not yet validated. What the form does not show stays as it was."""
    statuses = []
    for n in range(len(old.status) + 1):
        values = {key: typed[f"status{n}_{key}"] for key in Status.model_fields}
        if any(values.values()):
            read: dict[str, Any] = {key: values[key] for key in ("dead", "live", "unknown")}
            read |= {key: _split(values[key]) for key in ("dead_too", "live_too")}
            statuses.append(Status.model_construct(names=_split(values["names"]), **read))
    return old.model_copy(update={key: _split(typed[key]) for key in _LISTS} | {"status": tuple(statuses)})


def _split(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.replace("\n", ",").split(",")))))
