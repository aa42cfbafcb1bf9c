"""Bot walls: the vendors' signs, in one table. A wall is reported, never evaded."""

import re
from typing import NamedTuple

from linkspider.judge.steps import Answer


class _Wall(NamedTuple):
    vendor: str
    header: str = ""
    header_value: str = ""
    script: str = ""  # part of a script's id or source
    title: str = ""
    only_when_refused: bool = False  # ordinary pages show this sign too


_WALLS = (
    _Wall("Cloudflare", header="cf-mitigated", header_value="challenge"),
    _Wall("Cloudflare", title="just a moment...", only_when_refused=True),
    _Wall("Cloudflare", title="attention required! | cloudflare", only_when_refused=True),
    _Wall("AWS WAF", header="x-amzn-waf-action"),
    _Wall("Vercel", header="x-vercel-mitigated"),
    _Wall("DataDome", header="x-datadome", only_when_refused=True),
    _Wall("SiteGround", header="sg-captcha", header_value="challenge"),
    _Wall("Anubis", script="anubis_challenge"),
    _Wall("Anubis", script="/.within.website/x/cmd/anubis/"),
    _Wall("Anubis", title="making sure you're not a bot!"),
)
_HEADERS, _TITLES = {wall.header for wall in _WALLS}, {wall.title for wall in _WALLS}
_ANY_SCRIPT = re.compile("|".join(re.escape(wall.script) for wall in _WALLS if wall.script))
_REFUSALS = (403, 429, 503)
_LONGEST_CHALLENGE_TEXT = 1500


def wall_in(answer: Answer) -> str | None:
    """The vendor of the wall that gave this answer."""
    gist = answer.gist
    is_marked = gist and (_ANY_SCRIPT.search(gist.script_marks) or _folded(gist.title) in _TITLES)
    if not is_marked and _HEADERS.isdisjoint(answer.headers):
        return None
    return next((wall.vendor for wall in _WALLS if _shows(wall, answer)), None)


def _folded(title: str) -> str:
    return title.lower().replace("’", "'")


def _shows(wall: _Wall, answer: Answer) -> bool:
    if wall.only_when_refused and answer.status not in _REFUSALS:
        return False
    if wall.header:
        return wall.header in answer.headers and wall.header_value in answer.headers[wall.header].lower()
    gist = answer.gist
    if gist is None:
        return False
    if wall.script:
        return wall.script in gist.script_marks
    return _folded(gist.title) == wall.title and len(gist.text) < _LONGEST_CHALLENGE_TEXT
