"""The examples in docs/guides/extending.md run as written, and print what the guide shows."""

import re
import shlex
import sys

import pytest

from support.running import PROJECT
from support.web import redirect

GUIDE = (PROJECT / "docs/guides/extending.md").read_text("utf-8")
EXAMPLES = re.findall(r"```console\n\$ ([^\n]+)\n(.*?)```", GUIDE, re.S)


@pytest.fixture
def checkout(terminal, site):
    """Save each Python block of the guide under the name in its first line, and set up the example site."""
    for code, name in re.findall(r"```python\n(# (\S+\.py)\n.*?)```", GUIDE, re.S):
        (terminal.folder / name).write_text(code.replace("https://example.org", site.origin))
    (terminal.folder / "scrapy.cfg").write_text((PROJECT / "scrapy.cfg").read_text())
    site.page(links=["/about", "/old-prices", "/admin/"])
    site.page("/about", links=["/old-prices", "/#team"])
    site.serve("/admin/", redirect("/"))
    return terminal


@pytest.mark.parametrize(("command", "output"), EXAMPLES)
def test_example(checkout, site, command, output):
    printed = ""
    for part in command.replace("https://example.org", site.origin).split(" && "):
        program, *words = shlex.split(part.removesuffix(" >/dev/null"))
        launcher = {"scrapy": [sys.executable, "-m", "scrapy"], "python": [sys.executable]}.get(
            program, [program]
        )
        run = checkout.run(*words, program=launcher, env={"LINKSPIDER_SITE": "example.org"})
        if not part.endswith(">/dev/null"):
            printed += run.stdout.replace(site.origin, "https://example.org")

    assert re.sub(r"in [\d.]+ s", "", printed).splitlines() == re.sub(r"in [\d.]+ s", "", output).splitlines()


def test_the_guide_has_its_examples():
    assert len(EXAMPLES) == 4
