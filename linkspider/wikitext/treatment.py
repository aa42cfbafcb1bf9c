"""How a version of an article treats each link. Comparing versions shows what was done, and what undone."""

from collections import Counter
from collections.abc import Iterable, Iterator

from linkspider.wikitext.references import Reference

LinkTrait = tuple[str, str]  # a URL, and something that is so of a reference to it
TraitCounts = Counter[LinkTrait]
LINKED = "linked"


def count_traits(references: Iterable[Reference]) -> TraitCounts:
    return Counter(
        (reference.url, trait) for reference in references for trait in _reference_traits(reference)
    )


def _reference_traits(reference: Reference) -> Iterator[str]:
    yield LINKED
    if reference.is_treated_as_dead:
        yield "dead"
    if reference.is_tagged:
        yield "tagged"
    if any(tag.is_permanent for tag in reference.tags):
        yield "permanently"
    if copy := reference.archive_link:
        yield "archived"
        yield f"archived at {copy.raw_url}"
        if copy.call:
            yield f"archived in {getattr(copy.call.role, 'names', [''])[0]}"


def find_reverted_traits(
    before: TraitCounts, after: TraitCounts, now: TraitCounts, planned: TraitCounts
) -> set[LinkTrait]:
    """Those that an earlier edit moved one way, that have moved back since, and that would be moved again."""
    raised = (after - before).keys() & (after - now).keys() & (planned - now).keys()
    lowered = (before - after).keys() & (now - after).keys() & (now - planned).keys()
    return raised | lowered
