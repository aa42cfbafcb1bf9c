"""Goes through the source files with the advice for each finding.

Puts new URLs in the place of link targets, and changes nothing else.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from linkspider.core.markup.escaping import format_replacement
from linkspider.core.markup.targets import LineIndex, LinkTarget, TargetRole
from linkspider.repair.advice import RepairAdvice, ReplacementKind
from linkspider.repair.matching import FindingMatcher, TargetMatch, build_href
from linkspider.repair.sources import SourceFile, SourceFolder

_ARCHIVED_CODE_MESSAGE = "a script, style sheet or frame is not taken from an archive"
_UNSAFE_EDIT_MESSAGE = "the file would read differently with its new URLs"


@dataclass
class RepairStats:
    fixed: Counter[str] = field(default_factory=Counter)  # places, by URL
    unfixed: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # where, and why
    files_changed: int = 0


class FileRepairer:
    def __init__(self, sources: SourceFolder, matcher: FindingMatcher) -> None:
        self.stats = RepairStats()
        self.urls_found: set[str] = set()
        self.urls_archived: set[str] = set()  # as by an earlier run
        self.sources = sources
        self._matcher = matcher
        # Only these are read again: the texts of a large folder need not fit in memory.
        self._names = [names for names in sources.names if self._scan_file(sources.read(names))]

    def iter_edits(self, advice: Mapping[str, RepairAdvice]) -> Iterator[tuple[SourceFile, str]]:
        """Each file that changes, and its new text."""
        for source in filter(None, map(self.sources.read, self._names)):
            targets, lines = source.targets(), LineIndex(source.text)
            matches = list(self._matcher.find_matches(source, targets))
            hrefs = {
                match.target: build_href(match, new_url)
                for match in matches
                if (new_url := advice[match.finding.url].new_url)
                and not (advice[match.finding.url].doubt or _find_obstacle(match, advice[match.finding.url]))
            }
            text = replace_hrefs(source, targets, hrefs) if hrefs else None
            for match in matches:
                url, place = match.finding.url, f"{source.name}:{lines.line_number(match.target.start)}"
                if text and match.target in hrefs:
                    self.stats.fixed[url] += 1
                else:
                    is_advised = advice[url].new_url and not advice[url].doubt
                    why = (_find_obstacle(match, advice[url]) or _UNSAFE_EDIT_MESSAGE) if is_advised else ""
                    self.stats.unfixed.setdefault(url, []).append((place, why))
            if text and text != source.text:
                self.stats.files_changed += 1
                yield source, text

    def _scan_file(self, source: SourceFile | None) -> bool:
        if source is None:
            return False
        targets = source.targets()
        self.urls_archived |= self._matcher.find_already_archived(targets)
        found = {match.finding.url for match in self._matcher.find_matches(source, targets)}
        self.urls_found |= found
        return bool(found)


def _find_obstacle(match: TargetMatch, advice: RepairAdvice) -> str:
    is_code = match.target.role is TargetRole.SUBRESOURCE and advice.kind is ReplacementKind.ARCHIVE
    return match.target.uneditable_reason or (_ARCHIVED_CODE_MESSAGE if is_code else "")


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
