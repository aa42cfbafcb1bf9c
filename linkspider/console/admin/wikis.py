"""A wiki's stored settings, its citation templates and its off switch."""

from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from linkspider.config.loader import simplify_validation_message
from linkspider.errors import LinkspiderError, SettingsError
from linkspider.store.audit import record_change
from linkspider.store.database import Database
from linkspider.store.wikis import WikiStore
from linkspider.wiki.wikitext.profile import BotOptions, CitationTemplate


def parse_options(typed: Mapping[str, str]) -> dict[str, object]:
    """None for a setting that is no longer to be stored."""
    try:
        options = BotOptions.model_validate({key: value for key, value in typed.items() if value})
    except ValidationError as error:
        problem = error.errors()[0]
        cause = simplify_validation_message(problem["msg"])
        raise SettingsError(f"{problem['loc'][0]}: {cause}, got {problem['input']!r}") from None
    return {key: getattr(options, key) if value else None for key, value in typed.items()}


def merge_options(stored: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in {**stored, **changes}.items() if value is not None}


def set_options(database: Database, who: str, site: str, changes: Mapping[str, object]) -> None:
    store = WikiStore(database, site)
    with database.exclusive_transaction():
        old = store.load().options
        store.update(options=merge_options(old, changes))
        for key in (key for key, value in changes.items() if value != old.get(key)):
            values = (
                str(each).lower() if each is not None else "not stored"
                for each in (old.get(key), changes[key])
            )
            record_change(database, who, f"set {key}", site, " → ".join(values))


def set_bot_enabled(database: Database, who: str, site: str, is_on: bool) -> None:
    with database.transaction():
        WikiStore(database, site).update(is_on=is_on)
        record_change(database, who, f"switched the bot {'on' if is_on else 'off'}", site)


def unmark_paywall(database: Database, who: str, site: str, host: str) -> None:
    with database.transaction():
        if not WikiStore(database, site).remove_paywall(host.lower()):
            raise LinkspiderError(f"{host} is not marked as needing a subscription")
        record_change(database, who, "had a subscription domain scanned again", site, host)


def set_citations(
    database: Database,
    who: str,
    site: str,
    old: Sequence[CitationTemplate],
    new: Sequence[CitationTemplate] | None,
) -> None:
    """None goes back to the profile's."""
    with database.transaction():
        stored = None if new is None else [citation.model_dump(mode="json") for citation in new]
        WikiStore(database, site).update(citations=stored)
        detail = "back to the profile's" if new is None else _describe_difference(old, new)
        record_change(database, who, "changed the citation templates", site, detail)


def _describe_difference(old: Sequence[CitationTemplate], new: Sequence[CitationTemplate]) -> str:
    gone, come = ([each for each in one if each not in other] for one, other in ((old, new), (new, old)))
    if not (gone or come):
        return "no difference"
    if not come:
        return f"removed {', '.join(gone[0].names)}"
    before, after = _format_citation(gone[0]) if gone else {}, _format_citation(come[0])
    changed = (key for key in after if after[key] != before.get(key, ""))
    listed = "; ".join(f"{key}: {f'{before[key]} → ' if gone else ''}{after[key]}" for key in changed)
    return f"{'changed' if gone else 'added'} {come[0].names[0]}. {listed}"


def _format_citation(citation: CitationTemplate) -> dict[str, str]:
    statuses = (
        " ".join(f"{key}={_format_value(value)}" for key, value in each if value) for each in citation.status
    )
    return {key: _format_value(value) for key, value in citation} | {"status": " / ".join(statuses)}


def _format_value(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value or "")
