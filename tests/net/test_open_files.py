"""A low limit on open files only slows a crawl down."""

import resource

import pytest

from support.web import Reply


@pytest.mark.parametrize(("limit", "hosts"), [(256, 300), (64, 80)])
def test_more_hosts_than_open_files_are_all_checked(web, site, check, limit, hosts):
    links = [web.server().serve("/", Reply(delay=0.02)) for _ in range(hosts)]
    site.page(links=links)

    def limit_open_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

    report = check(site, concurrency=500, popen={"preexec_fn": limit_open_files})

    assert report.status == 0, report.stderr
    assert {record.url for record in report.records if record.reason == "ok"} >= set(links)
