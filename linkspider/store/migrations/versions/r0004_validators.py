"""Add the columns that conditional requests need."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("runs", Column("reading", Text))
    op.add_column("pages", Column("fingerprint", BigInteger))
    op.add_column("pages", Column("etag", Text))
    op.add_column("pages", Column("last_modified", Text))
