"""The audit log's page."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from linkspider.console.context import PAGE_SIZE, database, number
from linkspider.store.audit import latest_entries

pages = Blueprint("audit", __name__)


@pages.get("/audit")
def log() -> ResponseReturnValue:
    found = latest_entries(database(), number("after"), PAGE_SIZE + 1)
    after = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None
    return render_template("audit.html", entries=found[:PAGE_SIZE], after=after)
