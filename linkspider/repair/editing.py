"""Puts new URLs in the place of link targets, and changes nothing else."""

from collections.abc import Mapping
from dataclasses import replace

from linkspider.repair.sources import SourceFile
from linkspider.sources.targets import Target
from linkspider.sources.writing import fitted, written


def edited(source: SourceFile, targets: list[Target], hrefs: Mapping[Target, str]) -> str | None:
    """None unless the new text, read afresh, has the same links but for those that were to change."""
    pieces, position, expected = [], 0, []
    for target in targets:
        href = fitted(hrefs[target], target.syntax) if target in hrefs else target.href
        expected.append((href, target.role))
        if target in hrefs:
            old = source.text[target.start : target.end]
            pieces += [source.text[position : target.start], written(href, target.syntax, old)]
            position = target.end
    text = "".join(pieces) + source.text[position:]
    found = [(target.href, target.role) for target in replace(source, text=text).targets()]
    return text if found == expected else None
