"""The anchors that GitHub gives to headings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from unicodedata import category

_SLUG_CATEGORIES = ("L", "M", "Nd", "Nl", "Pc")
_CUSTOM_HEADING_ID = re.compile(
    r"\{:? *#([^\s{}]+) *\}\s*\Z"
)  # GitHub shows it as text; most site generators obey it


def heading_anchors(headings: Iterable[str]) -> Iterator[str]:
    taken: Counter[str] = Counter()
    for heading in headings:
        slug = first = _slugify(heading)
        while slug in taken:
            taken[first] += 1
            slug = f"{first}-{taken[first]}"
        taken[slug] = 0
        yield slug
        yield from _CUSTOM_HEADING_ID.findall(heading[-200:])


def _slugify(heading: str) -> str:
    kept = (each for each in heading.lower() if each in " -" or category(each).startswith(_SLUG_CATEGORIES))
    return "".join(kept).replace(" ", "-")
