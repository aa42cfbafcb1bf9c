"""Add what the console needs: accounts, the audit log, link parents and a wiki's citation templates."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, LargeBinary, Text, text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "accounts",
        Column("name", Text, primary_key=True),
        Column("password_hash", Text, nullable=False),
        Column("is_admin", Boolean, nullable=False),
    )
    op.create_table(
        "logins",
        Column("token_hash", Text, primary_key=True),
        Column("name", Text, nullable=False),
        Column("ends_at", Float, nullable=False),
    )
    op.create_table(
        "audit",
        Column("id", Integer, primary_key=True),
        Column("at", Float, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("who", "action", "subject", "detail")),
    )
    op.create_table(
        "reports",
        Column("site", Text, primary_key=True),
        Column("run_id", Integer, nullable=False),
        Column("folder", Text, nullable=False),
    )
    op.create_table(
        "parents",
        *(Column(name, Text, primary_key=True) for name in ("site", "first_url")),
        Column("block", LargeBinary, nullable=False),
    )
    op.add_column("wikis", Column("profile", JSON))
    op.add_column("wikis", Column("citations", JSON))
    op.add_column("reviews", Column("undone", JSON))
    not_alive = text("state != 'alive'")
    op.create_index("ix_history_state", "history", ["state", "url"], sqlite_where=not_alive)
