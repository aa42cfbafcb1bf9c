"""Reports of false positives, which a person accepts or declines."""

from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import func, insert, select, update

from linkspider.store.database import Database
from linkspider.store.schema import reviews


class ReviewStatus(StrEnum):
    OPEN = "open"
    ACCEPTED = "accepted"
    DECLINED = "declined"


class Review(NamedTuple):
    site: str
    url: str
    user: str
    filed_at: float
    comment: str = ""
    title: str = ""  # empty if it is about the link on every page
    bot_revision: int | None = None
    undo_revision: int | None = None
    evidence: str = ""  # what the link did when it was scanned again
    standing: ReviewStatus = ReviewStatus.OPEN
    reviewed_by: str = ""
    reviewed_at: float | None = None
    undone: list[tuple[str, str]] | None = None  # the lines of the edit, before and after it
    id: int | None = None


def save_review(database: Database, review: Review) -> Review:
    values = {name: value for name, value in review._asdict().items() if name != "id"}
    statement = insert(reviews) if review.id is None else update(reviews).where(reviews.c.id == review.id)
    with database.transaction() as connection:
        return review._replace(
            id=connection.execute(statement.values(values).returning(reviews.c.id)).scalar_one()
        )


def find_reviews(
    database: Database, after: int = 0, most: int | None = None, **wanted: object
) -> list[Review]:
    query = select(*(reviews.c[name] for name in Review._fields)).filter_by(**wanted).order_by(reviews.c.id)
    with database.transaction() as connection:
        rows = connection.execute(query.where(reviews.c.id > after).limit(most))
        return [Review._make(row)._replace(standing=ReviewStatus(row.standing)) for row in rows]


def count_open_reviews(database: Database) -> int:
    with database.transaction() as connection:
        return connection.scalar(select(func.count()).where(reviews.c.standing == ReviewStatus.OPEN)) or 0
