"""Add the digest of the login that a run used."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("runs", Column("login_digest", Text))
