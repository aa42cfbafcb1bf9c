"""`linkspider reviews`."""

from argparse import Namespace
from collections.abc import Iterator

from linkspider.cli.state import who_is_it
from linkspider.config import Config, load_config
from linkspider.config.values import web_url
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.judge.outcome import Outcome
from linkspider.render.history import day
from linkspider.render.screen import Line, show
from linkspider.render.wording import wording_of
from linkspider.steering.reviews import accept, decline, file_report
from linkspider.store.database import Database, existing_database
from linkspider.store.reviews import Review, Standing, find_reviews
from linkspider.store.wikis import known_wikis
from linkspider.wikibot.settings import wiki_config


def run(arguments: Namespace) -> int:
    config = load_config(arguments.settings)
    with existing_database(config.db) as database:
        if database is None:
            raise LinkspiderError(f"there is no database {config.db}; name the bot's with --db")
        if arguments.action == "list":
            found = (
                find_reviews(database) if arguments.all else find_reviews(database, standing=Standing.OPEN)
            )
        elif arguments.action == "report":
            found = [_report(database, config, arguments)]
        else:
            found = [_decide(database, arguments)]
    lines = [line for review in found for line in _lines_of(review)]
    if any(review.standing is Standing.OPEN for review in found):
        lines.append(
            ("`linkspider reviews accept N` if the link works; `decline N` lets the bot go on.", "dim")
        )
    show(lines or [("No reports are waiting.", "")])
    return 0


def _decide(database: Database, arguments: Namespace) -> Review:
    number = (arguments.subject or "").lstrip("#")
    if not (number.isdecimal() and len(number) < 10):
        raise SettingsError(f"expected a report's number: linkspider reviews {arguments.action} N")
    if arguments.action == "accept":
        return accept(database, int(number), who_is_it(arguments), arguments.pin)
    return decline(database, int(number), who_is_it(arguments))


def _report(database: Database, config: Config, arguments: Namespace) -> Review:
    try:
        url = web_url(arguments.subject or "")
    except ValueError as error:
        raise SettingsError(f"linkspider reviews report URL: {error}") from None
    known = known_wikis(database)
    sites = [wiki_config(arguments.settings).site_name] if config.api else known
    if len(sites) != 1 or sites[0] not in known:
        raise SettingsError(f"name the wiki with --api; {config.db} knows {', '.join(known) or 'none'}")
    return file_report(database, who_is_it(arguments), sites[0], url, arguments.why)


def _lines_of(review: Review) -> Iterator[Line]:
    decided = f" by {review.reviewed_by} on {day(review.reviewed_at)}" if review.reviewed_at else ""
    yield f"{review.id}  {review.standing}{decided}  {review.url}", "bold"
    where = f"{review.title}, {review.site}" if review.title else review.site
    undid = (
        f" undid edit {review.bot_revision} in edit {review.undo_revision}"
        if review.bot_revision
        else " reported it"
    )
    comment = f": {review.comment}" if review.comment else ""
    yield f"   {day(review.filed_at)}, {where}: {review.user}{undid}{comment}", ""
    if review.evidence:
        yield f"   Its last scan: {wording_of(Outcome(review.evidence)).cause}", ""
