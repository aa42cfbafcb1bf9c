"""Searching the links; one link's page, and what can be done there."""

from collections.abc import Callable

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from linkspider import urls
from linkspider.config.values import web_url
from linkspider.console.context import PAGE_SIZE, console, database, field, in_own_process, number, who
from linkspider.errors import LinkspiderError
from linkspider.history.health import Health, State, next_scan
from linkspider.history.pins import PINNED_STATES, Reach, pins_in_settings
from linkspider.render.wording import wording_of
from linkspider.steering import links
from linkspider.steering.checking import check_now
from linkspider.store.history import History
from linkspider.store.pins import pins_for, search_pins, stored_pins_on
from linkspider.store.reports import parents_in, sites_linking_to
from linkspider.store.search import Wanted, search_links
from linkspider.store.snapshots import load_lookups
from linkspider.text import sentence

pages = Blueprint("links", __name__)
_SITES_AT_ONCE = 10


def typed_url(name: str = "url") -> str:
    try:
        return web_url(field(name))
    except ValueError as error:
        raise LinkspiderError(f"{name}: {error}") from None


@pages.get("/links")
def search() -> ResponseReturnValue:
    if field("state") not in ("", *State):
        abort(400, "There is no such state.")
    words, state = field("words"), State(field("state")) if field("state") else None
    exact = web_url(words) if urls.is_web_url(words) else None
    # Without a path, the host may be only the start of one.
    start = exact and (exact if words.count("/") > 2 else words.lower())
    wanted = Wanted(start or words, urls.host_of(typed_url("domain")) if field("domain") else "", state)
    values: dict[str, object] = {"states": list(State), "exact": exact, "rows": [], "pins": [], "after": None}
    if state in PINNED_STATES:
        skip, parts = number("after"), (wanted.words, wanted.host)
        stored = search_pins(database(), wanted, skip, PAGE_SIZE + 1)
        in_settings = [
            pin
            for pin in pins_in_settings(console().config.pins)
            if not skip and pin.state is state and all(part in pin.target for part in parts)
        ]
        after = skip + PAGE_SIZE if len(stored) > PAGE_SIZE else None
        values |= {"pins": in_settings + stored[:PAGE_SIZE], "after": after}
    else:
        found = search_links(database(), wanted, field("after"), PAGE_SIZE)
        health, pins = (
            History(database()).health_of(found.urls),
            pins_for(database(), console().config, found.urls),
        )
        rows = [(url, health[url], pins.of(url)) for url in found.urls if url in health]
        values |= {"rows": [row for row in rows if not (state and row[2])], "after": found.rest_after}
    return render_template("links.html", **values)


@pages.get("/link")
def link() -> ResponseReturnValue:
    return _link_page(typed_url())


def _link_page(url: str, problem: str = "") -> ResponseReturnValue:
    known, config = History(database()).recall(url), console().config
    health = known.health if known else Health()
    sites, first_site = sites_linking_to(database(), url), number("sites")
    chosen = [field("site")] if field("site") in sites else sites[first_site : first_site + _SITES_AT_ONCE]
    page = render_template(
        "link.html",
        url=url,
        host=urls.host_of(url),
        health=health,
        outcome=known and known.outcome,
        due=next_scan(health),
        pin=pins_for(database(), config, [url]).of(url),
        own_pins=stored_pins_on(database(), [url]),
        pinned_states=PINNED_STATES,
        lookup=load_lookups(database(), [url]).get(url),
        parents=[parents_in(database(), site, url) for site in chosen],
        start=number("start"),
        size=PAGE_SIZE if len(chosen) == 1 else 5,
        more_sites=first_site + _SITES_AT_ONCE
        if len(sites) > first_site + _SITES_AT_ONCE and not field("site")
        else 0,
        problem=problem,
    )
    return page, 400 if problem else 200


def _acting(action: Callable[[str], str]) -> ResponseReturnValue:
    url = typed_url()
    try:
        flash(action(url))
    except LinkspiderError as error:
        return _link_page(url, sentence(error))
    return redirect(url_for(".link", url=url), 303)


@pages.post("/link/check")
def check() -> ResponseReturnValue:
    return _acting(
        lambda url: f"Checked: {wording_of(in_own_process(check_now, console().config, who(), url)).cause}"
    )


@pages.post("/link/pin")
def pin() -> ResponseReturnValue:
    def set_pin(url: str) -> str:
        if field("state") not in PINNED_STATES or field("reach") not in (Reach.URL, Reach.DOMAIN):
            raise LinkspiderError("choose a state, and whether it is for the link or for its domain")
        reach = Reach(field("reach"))
        target = url if reach is Reach.URL else urls.host_of(url)
        links.pin(database(), who(), reach, target, State(field("state")), field("why"))
        return f"The {'link' if reach is Reach.URL else 'domain'} is pinned as {field('state')}."

    return _acting(set_pin)


@pages.post("/link/release")
def release() -> ResponseReturnValue:
    was_pinned = "The pin is released.", "There was no such pin."
    return _acting(lambda _: was_pinned[not links.release(database(), who(), field("target"))])


@pages.post("/link/archive")
def archive() -> ResponseReturnValue:
    def set_copy(url: str) -> str:
        links.set_copy(database(), who(), url, field("archive_url"), console().config)
        return (
            "The archive copy is set." if field("archive_url") else "The next run asks the archives afresh."
        )

    return _acting(set_copy)
