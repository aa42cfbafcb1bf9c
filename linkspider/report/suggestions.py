"""What a broken onsite link may have meant."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import unquote

from linkspider.core.checks.anchors import PageAnchors
from linkspider.core.checks.outcome import Outcome, Reason, Verdict
from linkspider.report.model import LinkRecord, Report

_MAX_SUGGESTIONS = 1000
_MAX_NEIGHBOURS = 100  # on either side in alphabetical order, where there are too many to compare with all
_MIN_SIMILARITY = 0.8
_NOT_FOUND_REASONS = ("http-404", "http-410", Reason.SOFT_404)
_PAGE_SUFFIX = re.compile(r"(/index|/readme)?\.(x?html?|php|aspx?|md|markdown)$|/$")
_SEPARATORS = re.compile(r"[\s_-]+")
_NUMBERS = re.compile(r"\d+")


class _NormalizedPath(NamedTuple):
    """A URL without the differences that people do not mean."""

    folder: str
    name: str
    extension: str  # none for a page

    @property
    def group_key(self) -> tuple[str, ...]:
        """Page 13 is no misspelling of page 12."""
        return self.folder, self.extension, *_NUMBERS.findall(self.name)


def add_suggestions(
    records: Iterable[LinkRecord],
    outcomes: Mapping[str, Outcome],
    anchors_at: Callable[[str], PageAnchors | None],
) -> None:
    reasons = (*_NOT_FOUND_REASONS, Reason.MISSING_ANCHOR)
    wanted = (
        each for each in records if each.outcome.reason in reasons and each.onsite and not each.is_offsite
    )
    ranked = Report.sort_by_impact(wanted)[:_MAX_SUGGESTIONS]
    _suggest_urls([record for record in ranked if record.outcome.reason in _NOT_FOUND_REASONS], outcomes)
    for record in sorted(ranked, key=lambda each: each.url):
        url, _, name = record.url.partition("#")
        anchors = name and anchors_at(record.outcome.final_url or url)
        if anchors and (near := _closest_anchor(name, anchors)):
            record.suggestion = f"{url}#{near}"


def _suggest_urls(records: list[LinkRecord], outcomes: Mapping[str, Outcome]) -> None:
    """Only the good URLs that share a folder or a name with a broken one are kept in memory."""
    names = {record.url: _normalize_path(record.url) for record in records}
    siblings: dict[tuple[str, ...], dict[str, str]] = {name.group_key: {} for name in names.values()}
    namesakes: dict[tuple[str, ...], dict[str, str]] = {name[1:]: {} for name in names.values()}
    origins = tuple({"/".join(url.split("/")[:3]) + "/" for url in names})
    for url, outcome in outcomes.items() if records else ():
        if (
            url.startswith(origins)
            and outcome.verdict is Verdict.OK
            and not (outcome.final_url or "?" in url)
        ):
            name = _normalize_path(url)
            for group, key in (
                (siblings.get(name.group_key), name.name),
                (namesakes.get(name[1:]), name.folder),
            ):
                if group is not None:
                    group[key] = min(url, group.get(key, url))
    for record in (each for each in records if "?" not in each.url):
        name = names[record.url]
        here, elsewhere = siblings[name.group_key], namesakes[name[1:]]
        has_moved = len(elsewhere) == 1 and not name.name.isdigit()
        record.suggestion = (
            here.get(name.name)
            or (next(iter(elsewhere.values())) if has_moved else None)
            or _closest_match(name.name, here)
            or _closest_folder(name.folder, elsewhere)
        )


def _normalize_path(url: str) -> _NormalizedPath:
    path, is_page = _PAGE_SUFFIX.subn("", unquote(url).lower())
    folder, _, name = path.rpartition("/")
    stem, dot, ending = name.rpartition(".")
    is_file = dot and ending[:1].isalpha() and not is_page
    return _NormalizedPath(folder, _normalize_name(stem if is_file else name), ending if is_file else "")


def _normalize_name(name: str) -> str:
    return _SEPARATORS.sub("-", name.lower()).strip("-")


def _closest_folder(folder: str, candidates: dict[str, str]) -> str | None:
    """The server's name, which all share, would make any two look alike."""
    path = "/".join(folder.split("/")[3:])
    paths = {"/".join(each.split("/")[3:]): url for each, url in candidates.items()}
    return _closest_match(path, _filter_same_numbers(path, paths))


def _closest_anchor(written: str, anchors: PageAnchors) -> str | None:
    names = (each.removeprefix("user-content-") for each in sorted(anchors.names))
    name, by_folded = _normalize_name(unquote(written)), {_normalize_name(each): each for each in names}
    return by_folded.get(name) or _closest_match(name, _filter_same_numbers(name, by_folded))


def _filter_same_numbers(name: str, candidates: Mapping[str, str]) -> dict[str, str]:
    numbers = _NUMBERS.findall(name)
    return {key: value for key, value in candidates.items() if _NUMBERS.findall(key) == numbers}


def _closest_match(name: str, candidates: Mapping[str, str]) -> str | None:
    keys = sorted(candidates)
    middle = min(bisect(keys, name), max(len(keys) - _MAX_NEIGHBOURS, 0))
    first = max(middle - _MAX_NEIGHBOURS, 0)
    near = get_close_matches(name[:200], keys[first : first + 2 * _MAX_NEIGHBOURS], 1, _MIN_SIMILARITY)
    return candidates[near[0]] if near else None
