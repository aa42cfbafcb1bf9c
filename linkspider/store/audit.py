"""Who changed what, and when."""

import re
import time
from typing import NamedTuple

from sqlalchemy import insert, select

from linkspider.store.database import Database
from linkspider.store.schema import audit

_PASSWORD_IN_URL = re.compile(r"(://[^\s/:@]*):[^\s/@]+@")


class AuditEntry(NamedTuple):
    id: int
    at: float
    who: str
    action: str
    subject: str
    detail: str


def record_change(database: Database, who: str, action: str, subject: str, detail: str = "") -> None:
    subject, detail = (_PASSWORD_IN_URL.sub(r"\1:***@", text) for text in (subject, detail))
    with database.transaction() as connection:
        connection.execute(
            insert(audit).values(at=time.time(), who=who, action=action, subject=subject, detail=detail)
        )


def load_audit_entries(database: Database, before: int | None, most: int) -> list[AuditEntry]:
    query = select(audit).order_by(audit.c.id.desc()).limit(most)
    with database.transaction() as connection:
        return list(
            map(AuditEntry._make, connection.execute(query.where(audit.c.id < before) if before else query))
        )
