"""What one worker learns about a server holds for all."""

from linkspider import urls
from linkspider.crawl.runner import Turn
from linkspider.crawl.traffic import Traffic
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Answer, Ask, Pause
from linkspider.sharing.board import Board
from linkspider.sharing.post import News, Post


class SharedTraffic(Traffic[Turn]):
    def __init__(self, policy: Policy, board: Board, post: Post) -> None:
        super().__init__(policy)
        self._board, self._post = board, post

    def observe(self, ask: Ask, answer: Answer, latency: float, sent_at: float, now: float) -> None:
        server = self.server_of(ask.url)
        had_answered, had_given_up = server.has_answered, server.given_up
        super().observe(ask, answer, latency, sent_at, now)
        if server.has_answered and not had_answered:
            self._post.tell("answered", urls.origin_of(ask.url))
        if not had_given_up:
            self._tell_if_given_up(ask.url)

    def grant(self, pause: Pause, now: float) -> bool:
        had_given_up = self.server_of(pause.url).given_up
        if is_granted := super().grant(pause, now):
            self._post.tell("paused", urls.origin_of(pause.url), pause.seconds)
        elif not had_given_up:
            self._tell_if_given_up(pause.url)
        self._post.send()
        return is_granted

    def hear(self, news: News, now: float) -> None:
        origin, *facts = news.facts
        url = f"{origin}/"
        if news.kind == "answered":
            self.server_of(url).has_answered = True
        elif news.kind == "gave-up":
            self.server_of(url).given_up = Answer("", fault=facts[0], detail=facts[1], final=True)
        elif facts[0] > news.age:
            self.hold(url, facts[0] - news.age, now)

    def _tell_if_given_up(self, url: str) -> None:
        if stand_in := self.server_of(url).given_up:
            self._post.tell("gave-up", urls.origin_of(url), stand_in.fault, stand_in.detail)
            if (lane := self.lane_of(url)) is not self.site_lane:
                self._post.send()
                self._board.call("give_up", host=lane.name)
