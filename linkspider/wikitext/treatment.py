"""How a version of an article treats each link. Comparing versions shows what was done, and what undone."""

from collections import Counter
from collections.abc import Iterable, Iterator

from linkspider.wikitext.references import Reference

Trait = tuple[str, str]  # a URL, and something that is so of a reference to it
Treatment = Counter[Trait]
LINKED = "linked"


def treatment_of(references: Iterable[Reference]) -> Treatment:
    return Counter((reference.url, trait) for reference in references for trait in _traits(reference))


def _traits(reference: Reference) -> Iterator[str]:
    yield LINKED
    if reference.is_treated_as_dead:
        yield "dead"
    if reference.is_tagged:
        yield "tagged"
    if any(tag.is_permanent for tag in reference.tags):
        yield "permanently"
    if copy := reference.copy:
        yield "archived"
        yield f"archived at {copy.written}"
        if copy.holder:
            yield f"archived in {getattr(copy.holder.role, 'names', [''])[0]}"


def undone_traits(before: Treatment, after: Treatment, now: Treatment, planned: Treatment) -> set[Trait]:
    """Those that an earlier edit moved one way, that have moved back since, and that would be moved again."""
    raised = (after - before).keys() & (after - now).keys() & (planned - now).keys()
    lowered = (before - after).keys() & (now - after).keys() & (now - planned).keys()
    return raised | lowered
