"""How a run can end."""

from enum import StrEnum


class Ending(StrEnum):
    FINISHED = "finished"
    MAX_LINKS = "max_links"
    MAX_TIME = "max_time"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class Failure(StrEnum):
    """Why a run could not do its job, where the site or the network is the cause."""

    START_PAGE = "start-page"
    LEFT_DOMAINS = "left-domains"
    NOT_A_PAGE = "not-a-page"
    SITE_DOWN = "site-down"
    SITE_REFUSES = "site-refuses"
    SITE_WALLED = "site-walled"
    SESSION_ENDED = "session-ended"
    NETWORK_DOWN = "network-down"
