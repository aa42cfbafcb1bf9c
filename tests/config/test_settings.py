"""The sources of settings, and the errors for invalid ones."""

import os
import re

import pytest

from linkspider.cli.arguments import parse_arguments
from linkspider.config import Config, load_config
from linkspider.errors import SettingsError
from support.running import PROJECT, Terminal


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("LINKSPIDER_")]:
        monkeypatch.delenv(name)


def test_a_bare_scrapy_crawl_reads_a_file_saved_on_windows(site, terminal):
    site.page(links=["/dead"])
    (terminal.folder / "linkspider.toml").write_bytes(
        f'\ufeffurl = "{site.url()}"\r\nout = "out"\r\n'.encode()
    )

    report = terminal.scrapy("crawl", "linkspider")

    assert (report.status, report.urls("broken")) == (0, {site.url("/dead")})
    assert len(report.stderr.splitlines()) <= 4
    assert "linkspider tree out" in report.stdout.splitlines()[-1]
    assert "linkspider recheck out" in report.stdout.splitlines()[-1]


def test_scrapy_crawl_without_a_url_says_how_to_give_one(terminal):
    assert "-a url=URL" in terminal.scrapy("crawl", "linkspider").error


def test_scrapy_crawl_fails_when_the_start_page_does(site, terminal):
    assert (
        "http-404" in terminal.scrapy("crawl", "linkspider", "-a", f"url={site.url()}", "-a", "_job=1").error
    )


def test_an_unknown_setting_gives_a_one_line_error(terminal):
    (terminal.folder / "site.toml").write_text("max_link = 5")

    report = terminal.run("check", "--config", "site.toml")

    assert report.status == 2
    assert report.stderr == "linkspider: site.toml: max_link: no such setting; the nearest is 'max_links'\n"


def test_arguments_override_the_environment_which_overrides_the_file(tmp_path, monkeypatch):
    (tmp_path / "linkspider.toml").write_text("timeout = 1\nretries = 1\nmax_wait = 1")
    monkeypatch.setenv("LINKSPIDER_RETRIES", "2")
    monkeypatch.setenv("LINKSPIDER_MAX_WAIT", "2")

    config = load_config({"max_wait": "3"})

    assert (config.timeout, config.retries, config.max_wait) == (1, 2, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('timeout = "soon"', "timeout: expected a valid number, got 'soon'"),
        ("timeout = 0", "timeout: expected greater than 0"),
        ("max_links = true", "max_links: expected a number"),
        ("url = https://example.org/", "url: not valid TOML"),
        ('url = "ftp://example.org/"', "url: expected an http or https URL"),
        ('render = "yes"', "render: expected 'never', 'auto' or 'always'"),
        ('exclude = ["private/*"]', "exclude: the pattern 'private/*' can match no URL"),
        ('ignore_selectors = ["a["]', "ignore_selectors: 'a[' is not a CSS selector"),
        ('maintainer = "nobody"', "maintainer: 'nobody' is not one mail address"),
        ('maintainer = "a@x.org, b@x.org"', "maintainer: 'a@x.org, b@x.org' is not one mail address"),
        ('smtp = "http://me:hunter@host"', "smtp: expected smtp://"),
        ('[maintainers]\n"/a/" = "a@example.org"\ndeep = true', "deep: stands under [maintainers]"),
    ],
)
def test_the_error_for_an_invalid_value_names_file_key_and_cause(tmp_path, text, message):
    (tmp_path / "linkspider.toml").write_text(text)

    with pytest.raises(SettingsError, match=re.escape(f"linkspider.toml: {message}")) as caught:
        load_config({})
    assert "hunter" not in str(caught.value)


def test_outside_toml_lists_have_commas_and_tables_are_json():
    given = {"url": "example.org", "exclude": "/a/*, /b/*", "host_delay": '{"*.slow.example": 5, "*": 0}'}

    config = load_config(given)

    assert (config.url, config.exclude) == ("https://example.org/", ("/a/*", "/b/*"))
    assert (config.get_host_delay("www.slow.example"), config.get_host_delay("other.example")) == (5, 0)


@pytest.mark.parametrize(
    ("words", "settings"),
    [
        ("--deep example.org", {"deep": "true", "url": "example.org"}),
        ("--offsite false --no-robots", {"offsite": "false", "robots": "false"}),
        ("--host_delay 0 --exclude /a,/b --exclude /c]", {"host_delay": "0", "exclude": ["/a", "/b", "/c]"]}),
        (
            "--exclude /a[,]b,/c --ignore-selectors :is(a,b)",
            {"exclude": ["/a[,]b", "/c"], "ignore_selectors": [":is(a,b)"]},
        ),
    ],
)
def test_flags_are_parsed_into_settings(words, settings):
    assert parse_arguments(["check", *words.split()]).settings == settings


def test_an_unknown_flag_suggests_the_closest_match():
    with pytest.raises(SettingsError, match="--timout: no such flag; the nearest is --timeout"):
        parse_arguments(["check", "example.org", "--timout", "3"])


def test_the_example_file_is_valid_with_every_setting_switched_on(tmp_path):
    example = (PROJECT / "linkspider.example.toml").read_text()
    (tmp_path / "authority.pem").touch()
    (tmp_path / "linkspider.toml").write_text(re.sub(r"(?m)^#(?=\S)", "", example))

    assert load_config({}).model_fields_set >= {"url", "maintainer", "maintainers", "smtp", "exclude"}


def test_the_docs_list_every_setting():
    manual = (PROJECT / "docs/settings.md").read_text("utf-8")

    assert [key for key in Config.model_fields if f"`{key}`" not in manual] == []


def test_the_reports_setting_locates_the_report_and_the_database_for_every_command(site, tmp_path):
    site.page()
    terminal = Terminal(tmp_path)
    terminal.run("check", site.url(), "--reports=all", "--site=town")

    assert (tmp_path / "all/town/index.html").exists() and not (tmp_path / "reports").exists()
    assert "alive" in terminal.run("state", site.url(), "--reports", "all").stdout
