"""The audit log's page."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from linkspider.console.context import PAGE_SIZE, get_database, get_int_field
from linkspider.store.audit import load_audit_entries

blueprint = Blueprint("audit", __name__)


@blueprint.get("/audit")
def log() -> ResponseReturnValue:
    found = load_audit_entries(get_database(), get_int_field("after"), PAGE_SIZE + 1)
    after = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None
    return render_template("audit.html", entries=found[:PAGE_SIZE], after=after)
