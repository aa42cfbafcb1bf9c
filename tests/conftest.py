import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from support.bot import Bot
from support.guard import loopback_guard
from support.mediawiki import mediawiki
from support.running import Terminal, chromium
from support.web import Web

loopback_guard.install()
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def web():
    with Web() as servers:
        yield servers


@pytest.fixture
def site(web):
    return web.server("site.test")


@pytest.fixture
def elsewhere(web):
    return web.server("elsewhere.test")


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path)


@pytest.fixture
def check(terminal):
    return terminal.check


@pytest.fixture(scope="module")
def module_web():
    with Web() as servers:
        yield servers


@pytest.fixture(scope="module")
def module_terminal(tmp_path_factory):
    return Terminal(tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    """It has the English Wikipedia's templates."""
    with mediawiki(tmp_path_factory.mktemp("wiki")) as running:
        running.add_templates("Cite web", "Webarchive", "Dead link", "Subscription required")
        yield running


@pytest.fixture
def bot(wiki, terminal, web):
    return Bot(wiki, terminal, web)


@pytest.fixture(scope="module")
def browser():
    only_loopback = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND"
    flags = [only_loopback, "--no-proxy-server", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=flags)
