"""Puts new URLs in the place of link targets, and changes nothing else."""

from collections.abc import Mapping
from dataclasses import replace

from linkspider.repair.sources import SourceFile
from linkspider.sources.targets import LinkTarget
from linkspider.sources.writing import format_replacement


def replace_hrefs(
    source: SourceFile, targets: list[LinkTarget], hrefs: Mapping[LinkTarget, str]
) -> str | None:
    """None unless the new text, read afresh, has the same links but for those that were to change."""
    pieces, position, expected = [], 0, []
    for target in targets:
        href = target.href
        if target in hrefs:
            new, href = format_replacement(hrefs[target], target, source.text[target.start : target.end])
            pieces += [source.text[position : target.start], new]
            position = target.end
        expected.append((href, target.role))
    text = "".join(pieces) + source.text[position:]
    found = [(target.href, target.role) for target in replace(source, text=text).targets()]
    return text if found == expected else None
