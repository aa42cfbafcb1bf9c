"""The page that shows the audit log."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from linkspider.console.context import PAGE_SIZE, get_database, get_int_field
from linkspider.store.audit import load_audit_entries

blueprint = Blueprint("audit", __name__)


@blueprint.get("/audit")
def log() -> ResponseReturnValue:
    """Show one page of the audit log, newest first."""
    entries = load_audit_entries(get_database(), get_int_field("after"), PAGE_SIZE + 1)
    after = entries[PAGE_SIZE - 1].id if len(entries) > PAGE_SIZE else None
    return render_template("audit.html", entries=entries[:PAGE_SIZE], after=after)
