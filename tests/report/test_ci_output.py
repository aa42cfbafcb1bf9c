"""What a CI job gets: the exit status, junit.xml, and GitHub's annotations and summary."""

from xml.etree import ElementTree

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from support.files import links, write
from support.web import closed_port


def junit_results(report):
    suite = ElementTree.parse(report.folder / "junit.xml").find("testsuite")
    cases = {case.get("name"): next((child.tag for child in case), "passed") for case in suite}
    counts = [list(cases.values()).count(result) for result in ("failure", "error", "skipped")]
    assert [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")] == [
        len(cases),
        *counts,
    ]
    return cases


def test_junit_has_a_case_for_each_link_and_is_well_formed(site, elsewhere, check):
    closed = elsewhere.serve("/closed", 403)
    site.page(
        body='<a href="http://a b/]]>&amp;&#1;\uffff">&lt;/failure>&#8;</a>',
        links=["/dead", closed, "mailto:a@b"],
    )

    assert junit_results(check(site)) == {
        site.url(): "passed",
        site.url("/dead"): "failure",
        closed: "skipped",
        "http://a b/]]>&\ufffd\ufffd": "failure",
    }


def test_junit_of_a_check_that_failed_has_an_error(check):
    assert "error" in junit_results(check(f"http://site.test:{closed_port()}/")).values()


def test_fail_on_dead_tolerates_dying_offsite_links_but_not_onsite_ones(site, elsewhere, check):
    gone = elsewhere.url("/gone")
    site.page(links=[gone])
    dying = check(site, fail_on="dead")
    assert (dying.status, junit_results(dying)[gone], dying.summary["failing"]) == (0, "skipped", 0)
    assert "none of them fails" in dying.stdout

    site.page(links=[gone, "/#lost"])
    assert check(site, fail_on="dead", day=5).status == 1

    site.page(links=[gone])
    assert check(site, fail_on="dead", day=10).status == 1


def test_fail_on_new_passes_known_broken_links_but_fails_without_an_earlier_run(terminal):
    def check(*hrefs):
        write(terminal.folder, {"site/index.html": links(*hrefs)})
        return terminal.check("site", fail_on="new")

    first = check("a")

    assert first.status == 1 and "no earlier run" in first.stdout
    assert [check(*hrefs).status for hrefs in ("a", "ab", "ab", "b", "ab")] == [0, 1, 0, 0, 1]
    assert "expected 'any', 'dead' or 'new'" in terminal.check("site", fail_on="old").error


def test_github_annotations_and_step_summary_are_written_and_escaped(terminal):
    hostile = "http://a b/&#10;::stop-commands::x ##[error]&#10;&#10;# <b>*50%*"
    write(terminal.folder, {"public/a,b.html": links("old"), "summary.md": "Earlier step"})
    summary = terminal.folder / "summary.md"
    env = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(terminal.folder),
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    plain = terminal.check("public")
    write(terminal.folder, {"public/a,b.html": links("old", "new", "new", hostile)})

    report = terminal.check("public", env=env, fail_on="new")

    commands = [line for line in report.stdout.splitlines() if line.lstrip().startswith("::")]
    assert [command.split("::")[1] for command in commands] == [
        "error file=public/a%2Cb.html,line=2,title=Not found (404)",
        "error file=public/a%2Cb.html,line=4,title=Not a URL",
        "warning file=public/a%2Cb.html,line=1,title=Not found (404)",
    ]
    assert "*50%25*" in commands[1] and "##[" not in report.stdout and "::" not in plain.stdout
    rendered = LexborHTMLParser(MarkdownIt().render(summary.read_text("utf-8")))
    assert rendered.css_first("p").text() == "Earlier step"
    assert [cell.text() for cell in rendered.css("td:last-child code")] == [
        "a,b.html:2, 3",
        "a,b.html:4",
        "a,b.html:1",
    ]
    assert not rendered.css("h1, em, code b")


def test_a_site_check_is_annotated_with_its_pages(site, check):
    site.page(links=["/dead"])

    report = check(site, env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "no/such/folder"})

    [command] = [line for line in report.stdout.splitlines() if line.startswith("::")]
    assert command.startswith(f"::error title=Not found (404)::{site.url('/dead')} ")
    assert report.status == 1 and "cannot write the job summary" in report.stderr
