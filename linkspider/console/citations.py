"""The configurator of a wiki's citation templates."""

from hashlib import sha256
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from linkspider.console.admin.wikis import set_citations
from linkspider.console.context import current_username, get_database, get_field, get_int_field
from linkspider.console.wiki_preview import WikiContext, build_preview, get_wiki_or_404
from linkspider.core.text import to_sentence
from linkspider.errors import LinkspiderError
from linkspider.wiki.bot.settings import apply_stored_citations
from linkspider.wiki.wikitext.citation_validation import PARAMETER_ROLES, validate_citation
from linkspider.wiki.wikitext.profile import CitationTemplate, Profile, StatusParameter

blueprint = Blueprint("citations", __name__)
_LIST_FIELDS = ("names", *PARAMETER_ROLES, "paywall_values")
_BLANK_CITATION = CitationTemplate.model_construct(names=(), url=(), archive_url=())


@blueprint.get("/wiki/citation")
def edit() -> ResponseReturnValue:
    wiki, profile, old = _get_citation_or_404()
    return _render_form(wiki, _hash_citations(profile), _to_form_values(old))


def _get_citation_or_404() -> tuple[WikiContext, Profile, CitationTemplate]:
    """`get_int_field` counts from 1. With none, the citation is a new one."""
    wiki = get_wiki_or_404()
    if wiki.profile is None or get_int_field("number") > len(wiki.profile.citations):
        abort(404, "There is no such citation template.")
    return wiki, wiki.profile, (_BLANK_CITATION, *wiki.profile.citations)[get_int_field("number")]


def _render_form(
    wiki: WikiContext,
    version: str,
    typed: dict[str, str],
    problems: dict[str, str] | None = None,
    problem: str = "",
    preview: dict[str, object] | None = None,
) -> ResponseReturnValue:
    page = render_template(
        "citation.html",
        wiki=wiki,
        number=get_int_field("number"),
        citations_version=version,
        typed=typed,
        statuses=sum(key.endswith("_dead") for key in typed),
        problems=problems or {},
        problem=problem or ("Some fields need another look." if problems else ""),
        preview=preview,
    )
    return page, 400 if problems or problem else 200


@blueprint.post("/wiki/citation")
def change() -> ResponseReturnValue:
    with get_database().exclusive_transaction():
        wiki, profile, old = _get_citation_or_404()
        if get_field("version") != _hash_citations(profile):
            abort(
                409, "The templates have been changed meanwhile. Go back to the wiki's page and start again."
            )
        typed = {key: get_field(key) for key in _to_form_values(old)}
        others = [each for each in profile.citations if each is not old]
        if get_field("do") == "remove":
            return _save_and_redirect(wiki, profile, others)
        new = _from_form_values(typed, old)
        citations = [new if each is old else each for each in profile.citations] + [new] * (
            old is _BLANK_CITATION
        )
        found = validate_citation(new, profile.model_copy(update={"citations": others}))
        if problems := {name: to_sentence(text) for name, text in reversed(list(found))}:
            return _render_form(wiki, get_field("version"), typed, problems)
        if get_field("do") != "preview":
            return _save_and_redirect(wiki, profile, citations)
    try:
        trial = apply_stored_citations(
            Profile.model_validate(wiki.stored.profile), [each.model_dump() for each in citations]
        )
        return _render_form(
            wiki, get_field("version"), typed, preview=build_preview(wiki.site, trial, wiki.stored.options)
        )
    except LinkspiderError as error:
        return _render_form(wiki, get_field("version"), typed, problem=to_sentence(error))


@blueprint.post("/wiki/citations/reset")
def reset() -> ResponseReturnValue:
    wiki, profile, _ = _get_citation_or_404()
    return _save_and_redirect(wiki, profile, None)


def _save_and_redirect(
    wiki: WikiContext, profile: Profile, citations: list[CitationTemplate] | None
) -> ResponseReturnValue:
    set_citations(get_database(), current_username(), wiki.site, profile.citations, citations)
    flash("The citation templates are saved. A running bot takes them up at its next batch.")
    return redirect(url_for("wikis.settings", site=wiki.site), 303)


def _hash_citations(profile: Profile) -> str:
    return sha256(profile.model_dump_json(include={"citations"}).encode()).hexdigest()


def _to_form_values(citation: CitationTemplate) -> dict[str, str]:
    """With the fields of one more status, left blank."""
    values = {key: getattr(citation, key) for key in _LIST_FIELDS}
    for n, status in enumerate(
        [*map(dict, citation.status), dict.fromkeys(StatusParameter.model_fields, "")]
    ):
        values |= {f"status{n}_{key}": value for key, value in status.items()}
    return {key: value if isinstance(value, str) else ", ".join(value) for key, value in values.items()}


def _from_form_values(typed: dict[str, str], old: CitationTemplate) -> CitationTemplate:
    """It is not yet validated. What the form does not show stays as it was."""
    statuses = []
    for n in range(len(old.status) + 1):
        values = {key: typed[f"status{n}_{key}"] for key in StatusParameter.model_fields}
        if any(values.values()):
            read: dict[str, Any] = {key: values[key] for key in ("dead", "live", "unknown")}
            read |= {key: _split_list(values[key]) for key in ("dead_too", "live_too")}
            statuses.append(StatusParameter.model_construct(names=_split_list(values["names"]), **read))
    return old.model_copy(
        update={key: _split_list(typed[key]) for key in _LIST_FIELDS} | {"status": tuple(statuses)}
    )


def _split_list(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.replace("\n", ",").split(",")))))
