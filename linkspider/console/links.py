"""The link search, and the page of a single link with its actions: check, pin and set the archive copy."""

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
    """Return a field as a normalized web URL, or raise `LinkspiderError` if it is not one."""
    try:
        return parse_web_url(get_field(name))
    except ValueError as error:
        raise LinkspiderError(f"{name}: {error}") from None


@blueprint.get("/links")
def search() -> ResponseReturnValue:
    """Show the links that match the search form, or the pins if it asks for a pinned state."""
    if get_field("state") not in ("", *HealthState):
        abort(400, "There is no such state.")
    words = get_field("words")
    state = HealthState(get_field("state")) if get_field("state") else None
    exact_url = parse_web_url(words) if urls.is_web_url(words) else None
    if exact_url:
        # Without a path, the host may be incomplete, so the slash that normalizing adds must be left off.
        words = exact_url if words.count("/") > 2 else words.lower()
    host = urls.get_host(get_url_field("domain")) if get_field("domain") else ""
    query = SearchQuery(words, host, state)
    results = _search_pins(query) if state in PINNED_STATES else _search_history(query)
    return render_template("links.html", states=list(HealthState), exact_url=exact_url, **results)


def _search_pins(query: SearchQuery) -> dict[str, object]:
    """Return the template variables for one page of pins. Those in the settings lead the first page."""
    offset = get_int_field("after")
    stored = search_pins(get_database(), query, offset, PAGE_SIZE + 1)
    in_settings = []
    if not offset:
        in_settings = [
            pin
            for pin in parse_config_pins(get_console().config.pins)
            if pin.state is query.state and query.text in pin.target and query.host in pin.target
        ]
    after = offset + PAGE_SIZE if len(stored) > PAGE_SIZE else None
    return {"rows": [], "pins": in_settings + stored[:PAGE_SIZE], "after": after}


def _search_history(query: SearchQuery) -> dict[str, object]:
    """Return the template variables for one page of links from the history."""
    found = search_links(get_database(), query, get_field("after"), PAGE_SIZE)
    health = HistoryStore(get_database()).load_health(found.urls)
    pins = load_link_pins(get_database(), get_console().config, found.urls)
    rows = [(url, health[url], pins.find(url)) for url in found.urls if url in health]
    if query.state:
        # A pin overrides the state in the history, so a pinned link does not match.
        rows = [(url, link_health, pin) for url, link_health, pin in rows if not pin]
    return {"rows": rows, "pins": [], "after": found.next_cursor}


@blueprint.get("/link")
def link() -> ResponseReturnValue:
    """Show a link's history, parent pages, archive copy and pins."""
    return _render_link(get_url_field())


def _render_link(url: str, problem: str = "") -> ResponseReturnValue:
    entry, config = HistoryStore(get_database()).get(url), get_console().config
    health = entry.health if entry else LinkHealth()
    sites, first_site = find_linking_sites(get_database(), url), get_int_field("sites")
    next_site = first_site + _SITES_PER_PAGE
    shown_sites = [get_field("site")] if get_field("site") in sites else sites[first_site:next_site]
    page = render_template(
        "link.html",
        url=url,
        host=urls.get_host(url),
        health=health,
        outcome=entry.outcome if entry else None,
        due=next_scan_time(health),
        pin=load_link_pins(get_database(), config, [url]).find(url),
        stored_pins=find_stored_pins(get_database(), [url]),
        pinned_states=PINNED_STATES,
        lookup=load_lookups(get_database(), [url]).get(url),
        parents=[load_parents(get_database(), site, url) for site in shown_sites],
        start=get_int_field("start"),
        size=PAGE_SIZE if len(shown_sites) == 1 else 5,
        more_sites=next_site if len(sites) > next_site and not get_field("site") else 0,
        problem=problem,
    )
    return page, 400 if problem else 200


def _run_link_action(action: Callable[[str], str]) -> ResponseReturnValue:
    """Call `action` with the link's URL, then show the link's page with the message or the error."""
    url = get_url_field()
    try:
        flash(action(url))
    except LinkspiderError as error:
        return _render_link(url, to_sentence(error))
    return redirect(url_for(".link", url=url), 303)


@blueprint.post("/link/check")
def check() -> ResponseReturnValue:
    """Check the link now."""

    def check_link(url: str) -> str:
        outcome = run_in_subprocess(check_link_now, get_console().config, current_username(), url)
        return f"Checked: {describe_outcome(outcome).cause}"

    return _run_link_action(check_link)


@blueprint.post("/link/pin")
def pin() -> ResponseReturnValue:
    """Pin the link or its whole domain to a state."""

    def set_pin(url: str) -> str:
        state = get_field("state")
        if state not in PINNED_STATES or get_field("reach") not in (PinScope.URL, PinScope.DOMAIN):
            raise LinkspiderError("choose a state, and whether it is for the link or for its domain")
        scope = PinScope(get_field("reach"))
        target = url if scope is PinScope.URL else urls.get_host(url)
        links.pin_link(
            get_database(), current_username(), scope, target, HealthState(state), get_field("why")
        )
        return f"The {'link' if scope is PinScope.URL else 'domain'} is pinned as {state}."

    return _run_link_action(set_pin)


@blueprint.post("/link/release")
def release() -> ResponseReturnValue:
    """Remove the pin on the link or its domain."""

    def remove_pin(_url: str) -> str:
        if links.unpin_link(get_database(), current_username(), get_field("target")):
            return "The pin is released."
        return "There was no such pin."

    return _run_link_action(remove_pin)


@blueprint.post("/link/archive")
def archive() -> ResponseReturnValue:
    """Set the link's archive copy, or remove it if the field is empty."""

    def set_copy(url: str) -> str:
        archive_url = get_field("archive_url")
        links.set_archive_url(get_database(), current_username(), url, archive_url, get_console().config)
        return "The archive copy is set." if archive_url else "The next run asks the archives afresh."

    return _run_link_action(set_copy)
