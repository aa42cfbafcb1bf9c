"""The check of a folder: every page in it is a start page."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from linkspider import urls
from linkspider.crawl.memory import Memory
from linkspider.crawl.site import SiteCrawl
from linkspider.disk import Disk, Kind, Listing, is_page
from linkspider.errors import LinkspiderError
from linkspider.extract.document import Document, Links
from linkspider.folders import Folder, is_markdown
from linkspider.judge.check import Result, check
from linkspider.judge.outcome import Outcome, Reason
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Steps
from linkspider.judge.traps import Source


class FolderCrawl(SiteCrawl):
    def __init__(self, policy: Policy, clock: Callable[[], float], memory: Memory, folder: Folder) -> None:
        super().__init__(policy, clock, memory)
        self._folder = folder
        self._disk = Disk(folder.root)
        self._listing = Listing([folder.only]) if folder.only else self._disk.listing()
        files = self._listing.files
        self._pages = [
            url
            for names in files
            if is_page(names[-1]) and policy.scope.includes(url := folder.url_of(names))
        ]
        # robots.txt speaks of the published site.
        policy.robots[folder.origin] = None
        self._origins_opened.add(folder.origin)
        if all(map(policy.refusal, self._pages)):
            raise LinkspiderError(f"url: {_why_nothing_to_check(policy, files)}")

    def start(self) -> None:
        self._note_other_files()
        for url in self._pages:
            if self.runner.knows(url):
                continue
            if reason := self.policy.refusal(url):
                self.settle(url, Outcome(reason))
            else:
                self._findings.outcomes.append((url, Outcome(Reason.NOT_CHECKED)))
                self._queue(url, Source())

    def resume(self, outcomes: dict[str, Outcome], pages: Iterable[tuple[Source, Links]]) -> None:
        self._take_over({url: outcome for url, outcome in outcomes.items() if outcome.method})
        self.start()
        for source, links in pages:
            self._admit_all(links.targets, source)

    def notes(self) -> list[str]:
        return [
            f"The folder {'/'.join(names)} could not be read, so it was not checked."
            for names in self._listing.unreadable
        ]

    def check(self, url: str, source: Source, hops: int) -> Steps[Outcome]:
        result = yield from check(url, self.policy, hops)
        if result.document and self._scope.is_onsite(url) and is_markdown(url):
            result = Result(result.outcome, self._without_links_to_listings(result.document), url)
        self._accept(url, result, source)
        return result.outcome

    def _note_other_files(self) -> None:
        """Those that nothing links to get no record, but a broken link may have meant one of them."""
        for names in self._listing.files:
            url = self._folder.url_of(names)
            if (
                not (is_page(names[-1]) or self.runner.knows(url))
                and self._disk.entry(names).kind is Kind.FILE
            ):
                self._findings.outcomes.append((url, Outcome(Reason.OK)))

    def _without_links_to_listings(self, document: Document) -> Document:
        """Where Markdown is read, a folder with no index shows its files."""

        def is_listing(url: str) -> bool:
            return (
                self._scope.is_onsite(url)
                and self._disk.serving(urls.parts(url).pathname).kind is Kind.FOLDER
            )

        return replace(document, links=Links.of(link for link in document.links if not is_listing(link.url)))


def _why_nothing_to_check(policy: Policy, files: list[tuple[str, ...]]) -> str:
    if any(is_page(names[-1]) for names in files):
        return f"include, exclude and the pins leave no page of {policy.config.url} to check"
    return f"{policy.config.url} holds no HTML or Markdown; has the site been built?"
