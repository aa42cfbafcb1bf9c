"""The jobs of the Scrapyd servers."""

from concurrent.futures import ThreadPoolExecutor

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from linkspider.console.context import PAGE_SIZE, console, database, field, number, who
from linkspider.errors import LinkspiderError
from linkspider.steering import jobs
from linkspider.steering.scrapyd import Scrapyd, ScrapydJob
from linkspider.text import sentence

pages = Blueprint("jobs", __name__)
_LINES_SHOWN = 1000
_AFTER_CANCELLING = {
    "running": "The job is stopping. If it has begun to check, it writes a report of that.",
    "pending": "The job is taken out of the queue.",
    None: "The job had ended already.",
}


@pages.get("/jobs")
def listed(problem: str = "") -> ResponseReturnValue:
    nodes, start = _nodes(), number("after")
    with ThreadPoolExecutor() as pool:  # so that silent nodes do not add up
        found = list(pool.map(_jobs_of, nodes))
    rows = [
        (node.name, some[start : start + PAGE_SIZE], fault)
        for node, (some, fault) in zip(nodes, found, strict=True)
    ]
    after = start + PAGE_SIZE if any(len(some) > start + PAGE_SIZE for some, _ in found) else None
    return render_template("jobs.html", nodes=rows, after=after, problem=problem), 400 if problem else 200


@pages.post("/jobs")
def start() -> ResponseReturnValue:
    node, spider = _asked_node(), field("spider")
    if spider not in jobs.START_OF:
        abort(400, "There is no such spider.")
    try:
        job = jobs.start(database(), who(), node, spider, field("address"), field("settings"))
    except LinkspiderError as error:
        return listed(sentence(error))
    flash(f"The job {job} is scheduled.")
    return redirect(url_for(".listed"), 303)


@pages.post("/jobs/cancel")
def cancel() -> ResponseReturnValue:
    flash(_AFTER_CANCELLING[jobs.cancel(database(), who(), _asked_node(), field("job"))])
    return redirect(url_for(".listed"), 303)


@pages.get("/jobs/log")
def log() -> ResponseReturnValue:
    node = _asked_node()
    job = next((each for each in node.jobs() if each.id == field("job")), None)
    if job is None:
        abort(404, "The node knows no such job.")
    lines = node.log(job).splitlines()
    return render_template(
        "job_log.html", job=job, node=node.name, lines=lines[-_LINES_SHOWN:], total=len(lines)
    )


def _nodes() -> list[Scrapyd]:
    config = console().config
    return [Scrapyd(url, config) for url in config.scrapyd]


def _asked_node() -> Scrapyd:
    return next((node for node in _nodes() if node.name == field("node")), None) or abort(
        404, "There is no such Scrapyd in the console's settings."
    )


def _jobs_of(node: Scrapyd) -> tuple[list[ScrapydJob], str]:
    try:
        return node.jobs(), ""
    except LinkspiderError as error:
        return [], sentence(error)
