"""The queue of false positives."""

from functools import partial

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from linkspider import urls
from linkspider.console.context import console, database, field, number, who
from linkspider.console.links import typed_url
from linkspider.errors import LinkspiderError
from linkspider.judge.outcome import Outcome
from linkspider.render.edits import narrowed
from linkspider.render.wording import wording_of
from linkspider.steering import reviews
from linkspider.store.history import History
from linkspider.store.pins import pins_for
from linkspider.store.reviews import Review, Standing, find_reviews
from linkspider.store.runs import last_run
from linkspider.store.wikis import known_wikis
from linkspider.text import sentence

pages = Blueprint("reviews", __name__)
_REVIEWS_PER_PAGE = 20
_CONTEXT = 150


@pages.get("/reviews")
def queue() -> ResponseReturnValue:
    return _queue_page()


def _queue_page(problem: str = "") -> ResponseReturnValue:
    standing = field("standing") or Standing.OPEN
    found = find_reviews(database(), number("after"), _REVIEWS_PER_PAGE + 1, standing=standing)
    listed = found[:_REVIEWS_PER_PAGE]
    page = render_template(
        "reviews.html",
        reviews=listed,
        after=listed[-1].id if len(found) > len(listed) else None,
        standing=standing,
        standings=list(Standing),
        health=History(database()).health_of(review.url for review in listed),
        pins=pins_for(database(), console().config, [review.url for review in listed]),
        wikis=known_wikis(database()),
        cause_of=lambda reason: wording_of(Outcome(reason)).cause,
        pieces_of=_pieces_of,
        diff_url=partial(_diff_url, {site: _api_of(site) for site in {review.site for review in listed}}),
        problem=problem,
    )
    return page, 400 if problem else 200


def _pieces_of(review: Review) -> list[tuple[str, str, str, str]]:
    pieces = (narrowed("", old, new) for old, new in review.undone or ())
    return [
        (
            "…" * (len(before) > _CONTEXT) + before[-_CONTEXT:],
            gone,
            added,
            after[:_CONTEXT] + "…" * (len(after) > _CONTEXT),
        )
        for before, gone, added, after in pieces
    ]


def _api_of(site: str) -> str:
    run = last_run(database(), site)
    return (run and run.settings.get("api")) or ""


def _diff_url(apis: dict[str, str], site: str, revision: int) -> str:
    return urls.resolve(apis[site], f"index.php?diff=prev&oldid={revision}") or ""


@pages.post("/reviews")
def file() -> ResponseReturnValue:
    try:
        if field("site") not in known_wikis(database()):
            raise LinkspiderError("choose one of the wikis")
        review = reviews.file_report(database(), who(), field("site"), typed_url(), field("why"))
    except LinkspiderError as error:
        return _queue_page(sentence(error))
    flash(f"Report {review.id} is filed. The bot leaves the link alone until it is decided.")
    return redirect(url_for(".queue"), 303)


@pages.post("/reviews/<int(max=2147483647):review>")
def decide(review: int) -> ResponseReturnValue:
    decision = field("decision")
    if decision not in ("reset", "pin", "decline"):
        abort(400, "Choose a decision.")
    with database().exclusively():
        if not find_reviews(database(), id=review, standing=Standing.OPEN):
            abort(409, f"Report {review} is not open: somebody may have decided it meanwhile.")
        if decision == "decline":
            reviews.decline(database(), review, who())
            flash(f"Report {review} is declined. The bot may make its change again.")
        else:
            reviews.accept(database(), review, who(), pin=decision == "pin")
            effect = "is pinned as alive" if decision == "pin" else "starts afresh"
            flash(f"Report {review} is accepted. The link {effect}.")
    return redirect(url_for(".queue"), 303)
