"""How a URL's health follows from its scans and the time."""

from functools import reduce
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkspider.core.history.health import (
    DAY,
    HOUR,
    HealthState,
    LinkHealth,
    ScanRecord,
    apply_scan,
    earliest_dead_time,
    is_due,
)
from linkspider.core.history.notifications import failed_on_two_days
from linkspider.core.history.pins import Pin, PinMatcher, PinScope

START = 20_000 * DAY + 3 * HOUR
FAILURES, UNSURE = ["http-404", "timeout", "parked"], ["bot-wall", "forbidden", "rate-limited"]
gaps = st.sampled_from([60, HOUR, DAY, 3 * DAY - HOUR - 1, 3 * DAY - HOUR, 3 * DAY, 7 * DAY, 30 * DAY])
steps = st.tuples(gaps, st.sampled_from(["ok", *FAILURES, *FAILURES, *UNSURE]))


@st.composite
def scans(draw):
    drawn = draw(st.lists(steps, min_size=1, max_size=20))
    times = accumulate(gap for gap, _ in drawn)
    return [ScanRecord(START + at, reason) for at, (_, reason) in zip(times, drawn, strict=True)]


def health_after(scans):
    return reduce(apply_scan, scans, LinkHealth())


def failing_on(*days, reason="http-404"):
    return health_after(ScanRecord(START + day * DAY, reason) for day in days)


@pytest.mark.parametrize(
    ("days", "state"),
    [
        ((0,), "dying"),
        ((0, 3, 6), "dying"),
        ((0, 30), "dying"),
        ((0, 1, 2, 9), "dying"),
        ((0, 3, 9), "dead"),
        ((0, 3, 6, 9), "dead"),
        ((0, 2.97, 5.94, 8.97), "dead"),
        ((0, 3, 6, 8.9), "dying"),
        (range(9), "dying"),
        (range(10), "dead"),
    ],
)
def test_the_days_of_the_failures_decide_between_dying_and_dead(days, state):
    assert failing_on(*days).state == state


@given(scans())
def test_dead_means_three_failures_three_days_apart_over_nine_days(scans):
    last_good = max((scan.at for scan in scans if scan.reason == "ok"), default=0)
    failures = [scan.at for scan in scans if scan.reason in FAILURES and scan.at > last_good]
    counted = failures[:1]
    for at in failures:
        if at - counted[-1] >= 3 * DAY - HOUR:
            counted.append(at)
    is_dead = len(counted) >= 3 and failures[-1] - failures[0] >= 9 * DAY - HOUR

    expected = "dead" if is_dead else "dying" if failures else "alive" if last_good else "unknown"
    assert health_after(scans).state == expected


@given(scans())
def test_unsure_scans_change_nothing_but_the_list_of_scans(scans):
    sure = [scan for scan in scans if scan.reason not in UNSURE]

    assert health_after(scans)._replace(scans=()) == health_after(sure)._replace(scans=())


@given(scans())
def test_a_link_that_keeps_failing_is_dead_at_the_predicted_time(scans):
    health = health_after([*scans, ScanRecord(scans[-1].at + 60, "http-404")])
    predicted, now = earliest_dead_time(health), health.scans[-1].at
    while health.state is HealthState.DYING:
        now += HOUR
        health = apply_scan(health, ScanRecord(now, "http-404"))

    assert predicted is None or predicted - 3 * HOUR <= now <= max(predicted, scans[-1].at) + 2 * HOUR


@pytest.mark.parametrize(
    ("health", "days"),
    [
        (failing_on(0, reason="ok"), 7),
        (failing_on(0), 3),
        (failing_on(-9, -5, 0), 7),
        (failing_on(0, reason="forbidden"), 7),
    ],
)
def test_the_recheck_interval_depends_on_the_health(health, days):
    due = START + days * DAY - HOUR

    assert (is_due(health, due - 1), is_due(health, due)) == (False, True)


def test_a_url_that_was_never_scanned_or_was_rate_limited_is_due():
    assert is_due(LinkHealth(), START) and is_due(failing_on(0, reason="rate-limited"), START)


@pytest.mark.parametrize(
    ("failure", "method", "state"),
    [("parked", "HEAD", "dying"), ("parked", "GET", "alive"), ("http-404", "HEAD", "alive")],
)
def test_a_successful_head_does_not_clear_a_failure_found_in_the_body(failure, method, state):
    assert apply_scan(failing_on(0, reason=failure), ScanRecord(START + DAY, "ok", method)).state == state


@pytest.mark.parametrize(
    ("days", "seen"), [((0,), False), ((0, 0.5), False), ((0.87, 0.88), False), ((0, 1), True)]
)
def test_failures_just_before_and_after_midnight_do_not_count_as_two_days(days, seen):
    assert failed_on_two_days(failing_on(*days)) == seen


@given(st.permutations(["permalive", "permadead", "subscription"]), st.sets(st.integers(0, 2), min_size=1))
def test_permadead_overrides_other_pins_and_otherwise_the_most_specific_wins(states, chosen):
    targets = [
        (PinScope.URL, "https://a.test/b"),
        (PinScope.PATTERN, "https://a.test/*"),
        (PinScope.DOMAIN, "a.test"),
    ]
    pins = [Pin(*targets[n], HealthState(states[n])) for n in sorted(chosen)]
    expected = "permadead" if "permadead" in {pin.state for pin in pins} else pins[0].state

    assert PinMatcher(reversed(pins)).find("https://a.test/b").state == expected
    assert PinMatcher(pins).find("https://www.a.test/b") is None
