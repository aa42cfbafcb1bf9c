"""A person's decision on a report of a false positive."""

import time

from linkspider.errors import LinkspiderError
from linkspider.history.health import State
from linkspider.history.pins import Pin, Reach
from linkspider.store.database import Database
from linkspider.store.history import History
from linkspider.store.pins import release_pin, set_pin
from linkspider.store.reviews import Review, Standing, find_reviews, save_review


def accept(database: Database, number: int, who: str, pin: bool) -> Review:
    """The link was not dead: it starts afresh, or is pinned as alive."""
    review = _decided(database, number, Standing.ACCEPTED, who)
    History(database).forget(review.url)
    if pin:
        why = f"report {number}, by {review.user}"
        set_pin(database, Pin(Reach.URL, review.url, State.PERMALIVE, who, time.time(), why))
    else:
        release_pin(database, review.url, State.PERMADEAD)
    return review


def decline(database: Database, number: int, who: str) -> Review:
    """The bot was right, and may make its change again."""
    return _decided(database, number, Standing.DECLINED, who)


def _decided(database: Database, number: int, standing: Standing, who: str) -> Review:
    found = find_reviews(database, id=number)
    if not found:
        raise LinkspiderError(f"there is no report {number} in {database.path}")
    return save_review(
        database, found[0]._replace(standing=standing, reviewed_by=who, reviewed_at=time.time())
    )
