"""Searching the links; one link's page, and what can be done there."""

from collections.abc import Callable

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from linkspider.config.values import parse_web_url
from linkspider.console.admin import links
from linkspider.console.admin.link_check import check_link_now
from linkspider.console.context import (
    PAGE_SIZE,
    current_username,
    get_console,
    get_database,
    get_field,
    get_int_field,
    run_in_subprocess,
)
from linkspider.core import urls
from linkspider.core.history.health import HealthState, LinkHealth, next_scan_time
from linkspider.core.history.pins import PINNED_STATES, PinScope, parse_config_pins
from linkspider.core.text import to_sentence
from linkspider.errors import LinkspiderError
from linkspider.report.wording.reasons import describe_outcome
from linkspider.store.history import HistoryStore
from linkspider.store.pins import find_stored_pins, load_link_pins, search_pins
from linkspider.store.reports import find_linking_sites, load_parents
from linkspider.store.search import SearchQuery, search_links
from linkspider.store.snapshots import load_lookups

blueprint = Blueprint("links", __name__)
_SITES_PER_PAGE = 10


def get_url_field(name: str = "url") -> str:
    try:
        return parse_web_url(get_field(name))
    except ValueError as error:
        raise LinkspiderError(f"{name}: {error}") from None


@blueprint.get("/links")
def search() -> ResponseReturnValue:
    if get_field("state") not in ("", *HealthState):
        abort(400, "There is no such state.")
    words, state = get_field("words"), HealthState(get_field("state")) if get_field("state") else None
    exact = parse_web_url(words) if urls.is_web_url(words) else None
    # Without a path, the host may be only the start of one.
    start = exact and (exact if words.count("/") > 2 else words.lower())
    wanted = SearchQuery(
        start or words, urls.get_host(get_url_field("domain")) if get_field("domain") else "", state
    )
    values: dict[str, object] = {
        "states": list(HealthState),
        "exact": exact,
        "rows": [],
        "pins": [],
        "after": None,
    }
    if state in PINNED_STATES:
        skip, parts = get_int_field("after"), (wanted.words, wanted.host)
        stored = search_pins(get_database(), wanted, skip, PAGE_SIZE + 1)
        in_settings = [
            pin
            for pin in parse_config_pins(get_console().config.pins)
            if not skip and pin.state is state and all(part in pin.target for part in parts)
        ]
        after = skip + PAGE_SIZE if len(stored) > PAGE_SIZE else None
        values |= {"pins": in_settings + stored[:PAGE_SIZE], "after": after}
    else:
        found = search_links(get_database(), wanted, get_field("after"), PAGE_SIZE)
        health, pins = (
            HistoryStore(get_database()).load_health(found.urls),
            load_link_pins(get_database(), get_console().config, found.urls),
        )
        rows = [(url, health[url], pins.find(url)) for url in found.urls if url in health]
        values |= {"rows": [row for row in rows if not (state and row[2])], "after": found.next_cursor}
    return render_template("links.html", **values)


@blueprint.get("/link")
def link() -> ResponseReturnValue:
    return _render_link(get_url_field())


def _render_link(url: str, problem: str = "") -> ResponseReturnValue:
    known, config = HistoryStore(get_database()).get(url), get_console().config
    health = known.health if known else LinkHealth()
    sites, first_site = find_linking_sites(get_database(), url), get_int_field("sites")
    chosen = (
        [get_field("site")]
        if get_field("site") in sites
        else sites[first_site : first_site + _SITES_PER_PAGE]
    )
    page = render_template(
        "link.html",
        url=url,
        host=urls.get_host(url),
        health=health,
        outcome=known and known.outcome,
        due=next_scan_time(health),
        pin=load_link_pins(get_database(), config, [url]).find(url),
        own_pins=find_stored_pins(get_database(), [url]),
        pinned_states=PINNED_STATES,
        lookup=load_lookups(get_database(), [url]).get(url),
        parents=[load_parents(get_database(), site, url) for site in chosen],
        start=get_int_field("start"),
        size=PAGE_SIZE if len(chosen) == 1 else 5,
        more_sites=first_site + _SITES_PER_PAGE
        if len(sites) > first_site + _SITES_PER_PAGE and not get_field("site")
        else 0,
        problem=problem,
    )
    return page, 400 if problem else 200


def _run_link_action(action: Callable[[str], str]) -> ResponseReturnValue:
    url = get_url_field()
    try:
        flash(action(url))
    except LinkspiderError as error:
        return _render_link(url, to_sentence(error))
    return redirect(url_for(".link", url=url), 303)


@blueprint.post("/link/check")
def check() -> ResponseReturnValue:
    return _run_link_action(
        lambda url: (
            f"Checked: {describe_outcome(run_in_subprocess(check_link_now, get_console().config, current_username(), url)).cause}"
        )
    )


@blueprint.post("/link/pin")
def pin() -> ResponseReturnValue:
    def set_pin(url: str) -> str:
        if get_field("state") not in PINNED_STATES or get_field("reach") not in (
            PinScope.URL,
            PinScope.DOMAIN,
        ):
            raise LinkspiderError("choose a state, and whether it is for the link or for its domain")
        reach = PinScope(get_field("reach"))
        target = url if reach is PinScope.URL else urls.get_host(url)
        links.pin_link(
            get_database(),
            current_username(),
            reach,
            target,
            HealthState(get_field("state")),
            get_field("why"),
        )
        return f"The {'link' if reach is PinScope.URL else 'domain'} is pinned as {get_field('state')}."

    return _run_link_action(set_pin)


@blueprint.post("/link/release")
def release() -> ResponseReturnValue:
    was_pinned = "The pin is released.", "There was no such pin."
    return _run_link_action(
        lambda _: was_pinned[not links.unpin_link(get_database(), current_username(), get_field("target"))]
    )


@blueprint.post("/link/archive")
def archive() -> ResponseReturnValue:
    def set_copy(url: str) -> str:
        links.set_archive_url(
            get_database(), current_username(), url, get_field("archive_url"), get_console().config
        )
        return (
            "The archive copy is set."
            if get_field("archive_url")
            else "The next run asks the archives afresh."
        )

    return _run_link_action(set_copy)
