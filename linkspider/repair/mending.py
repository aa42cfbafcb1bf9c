"""Goes through the source files with the advice for each finding."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from linkspider.repair.advice import Advice, Kind
from linkspider.repair.editing import edited
from linkspider.repair.matching import Match, Matcher, href_for
from linkspider.repair.sources import SourceFile, Sources
from linkspider.sources.targets import Lines, Role

_NOT_FROM_AN_ARCHIVE = "a script, style sheet or frame is not taken from an archive"
_UNSAFE = "the file would read differently with its new URLs"


@dataclass
class Tally:
    mended: Counter[str] = field(default_factory=Counter)  # places, by URL
    left: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # where, and why
    files: int = 0


class Mending:
    def __init__(self, sources: Sources, matcher: Matcher) -> None:
        self.tally = Tally()
        self.urls_found: set[str] = set()
        self.urls_archived: set[str] = set()  # as by an earlier run
        self.sources = sources
        self._matcher = matcher
        # Only these are read again: the texts of a large folder need not fit in memory.
        self._names = [names for names in sources.names if self._take_stock(sources.read(names))]

    def edits(self, advice: Mapping[str, Advice]) -> Iterator[tuple[SourceFile, str]]:
        """Each file that changes, and its new text."""
        for source in filter(None, map(self.sources.read, self._names)):
            targets, lines = source.targets(), Lines(source.text)
            matches = list(self._matcher.matches(source, targets))
            hrefs = {
                match.target: href_for(match, new_url)
                for match in matches
                if (new_url := advice[match.finding.url].new_url)
                and not (advice[match.finding.url].doubt or _obstacle_to(match, advice[match.finding.url]))
            }
            text = edited(source, targets, hrefs) if hrefs else None
            for match in matches:
                url, place = match.finding.url, f"{source.name}:{lines.number_at(match.target.start)}"
                if text and match.target in hrefs:
                    self.tally.mended[url] += 1
                else:
                    is_advised = advice[url].new_url and not advice[url].doubt
                    why = (_obstacle_to(match, advice[url]) or _UNSAFE) if is_advised else ""
                    self.tally.left.setdefault(url, []).append((place, why))
            if text and text != source.text:
                self.tally.files += 1
                yield source, text

    def _take_stock(self, source: SourceFile | None) -> bool:
        if source is None:
            return False
        targets = source.targets()
        self.urls_archived |= self._matcher.archived_among(targets)
        found = {match.finding.url for match in self._matcher.matches(source, targets)}
        self.urls_found |= found
        return bool(found)


def _obstacle_to(match: Match, advice: Advice) -> str:
    is_code = match.target.role is Role.PART and advice.kind is Kind.ARCHIVE
    return match.target.obstacle or (_NOT_FROM_AN_ARCHIVE if is_code else "")
