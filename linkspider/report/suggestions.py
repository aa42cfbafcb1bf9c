"""What a broken onsite link may have meant."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import unquote

from linkspider.judge.anchors import Anchors
from linkspider.judge.outcome import Outcome, Reason, Verdict
from linkspider.report.model import Record, Report

_MOST_SUGGESTIONS = 1000
_NEIGHBOURS = 100  # on either side in alphabetical order, where there are too many to compare with all
_LIKENESS = 0.8
_GONE = ("http-404", "http-410", Reason.SOFT_404)
_PAGE_ENDING = re.compile(r"(/index|/readme)?\.(x?html?|php|aspx?|md|markdown)$|/$")
_SEPARATORS = re.compile(r"[\s_-]+")
_NUMBERS = re.compile(r"\d+")


class _Name(NamedTuple):
    """A URL without the differences that people do not mean."""

    folder: str
    name: str
    ending: str  # none for a page

    @property
    def family(self) -> tuple[str, ...]:
        """Page 13 is no misspelling of page 12."""
        return self.folder, self.ending, *_NUMBERS.findall(self.name)


def add_suggestions(
    records: Iterable[Record], outcomes: Mapping[str, Outcome], anchors_at: Callable[[str], Anchors | None]
) -> None:
    reasons = (*_GONE, Reason.MISSING_ANCHOR)
    wanted = (
        each for each in records if each.outcome.reason in reasons and each.onsite and not each.is_offsite
    )
    ranked = Report.ranked(wanted)[:_MOST_SUGGESTIONS]
    _suggest_urls([record for record in ranked if record.outcome.reason in _GONE], outcomes)
    for record in sorted(ranked, key=lambda each: each.url):
        url, _, name = record.url.partition("#")
        anchors = name and anchors_at(record.outcome.final_url or url)
        if anchors and (near := _nearest_anchor(name, anchors)):
            record.suggestion = f"{url}#{near}"


def _suggest_urls(records: list[Record], outcomes: Mapping[str, Outcome]) -> None:
    """Only the good URLs that share a folder or a name with a broken one are kept in memory."""
    names = {record.url: _name_of(record.url) for record in records}
    siblings: dict[tuple[str, ...], dict[str, str]] = {name.family: {} for name in names.values()}
    namesakes: dict[tuple[str, ...], dict[str, str]] = {name[1:]: {} for name in names.values()}
    origins = tuple({"/".join(url.split("/")[:3]) + "/" for url in names})
    for url, outcome in outcomes.items() if records else ():
        if (
            url.startswith(origins)
            and outcome.verdict is Verdict.OK
            and not (outcome.final_url or "?" in url)
        ):
            name = _name_of(url)
            for group, key in (
                (siblings.get(name.family), name.name),
                (namesakes.get(name[1:]), name.folder),
            ):
                if group is not None:
                    group[key] = min(url, group.get(key, url))
    for record in (each for each in records if "?" not in each.url):
        name = names[record.url]
        here, elsewhere = siblings[name.family], namesakes[name[1:]]
        has_moved = len(elsewhere) == 1 and not name.name.isdigit()
        record.suggestion = (
            here.get(name.name)
            or (next(iter(elsewhere.values())) if has_moved else None)
            or _nearest(name.name, here)
            or _nearest_folder(name.folder, elsewhere)
        )


def _name_of(url: str) -> _Name:
    path, is_page = _PAGE_ENDING.subn("", unquote(url).lower())
    folder, _, name = path.rpartition("/")
    stem, dot, ending = name.rpartition(".")
    is_file = dot and ending[:1].isalpha() and not is_page
    return _Name(folder, _folded(stem if is_file else name), ending if is_file else "")


def _folded(name: str) -> str:
    return _SEPARATORS.sub("-", name.lower()).strip("-")


def _nearest_folder(folder: str, candidates: dict[str, str]) -> str | None:
    """The server's name, which all share, would make any two look alike."""
    path = "/".join(folder.split("/")[3:])
    paths = {"/".join(each.split("/")[3:]): url for each, url in candidates.items()}
    return _nearest(path, _with_numbers_of(path, paths))


def _nearest_anchor(written: str, anchors: Anchors) -> str | None:
    names = (each.removeprefix("user-content-") for each in sorted(anchors.names))
    name, by_folded = _folded(unquote(written)), {_folded(each): each for each in names}
    return by_folded.get(name) or _nearest(name, _with_numbers_of(name, by_folded))


def _with_numbers_of(name: str, candidates: Mapping[str, str]) -> dict[str, str]:
    numbers = _NUMBERS.findall(name)
    return {key: value for key, value in candidates.items() if _NUMBERS.findall(key) == numbers}


def _nearest(name: str, candidates: Mapping[str, str]) -> str | None:
    keys = sorted(candidates)
    middle = min(bisect(keys, name), max(len(keys) - _NEIGHBOURS, 0))
    first = max(middle - _NEIGHBOURS, 0)
    near = get_close_matches(name[:200], keys[first : first + 2 * _NEIGHBOURS], 1, _LIKENESS)
    return candidates[near[0]] if near else None
