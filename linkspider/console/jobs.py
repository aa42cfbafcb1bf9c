"""The jobs of the Scrapyd servers."""

from concurrent.futures import ThreadPoolExecutor

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from linkspider.console.admin import jobs
from linkspider.console.admin.scrapyd import ScrapydClient, ScrapydJob
from linkspider.console.context import (
    PAGE_SIZE,
    current_username,
    get_console,
    get_database,
    get_field,
    get_int_field,
)
from linkspider.core.text import to_sentence
from linkspider.errors import LinkspiderError

blueprint = Blueprint("jobs", __name__)
_MAX_LOG_LINES = 1000
_CANCEL_MESSAGES = {
    "running": "The job is stopping. If it has begun to check, it writes a report of that.",
    "pending": "The job is taken out of the queue.",
    None: "The job had ended already.",
}


@blueprint.get("/jobs")
def listed(problem: str = "") -> ResponseReturnValue:
    nodes, start = _get_nodes(), get_int_field("after")
    with ThreadPoolExecutor() as pool:  # so that silent nodes do not add up
        found = list(pool.map(_try_list_jobs, nodes))
    rows = [
        (node.name, some[start : start + PAGE_SIZE], fault)
        for node, (some, fault) in zip(nodes, found, strict=True)
    ]
    after = start + PAGE_SIZE if any(len(some) > start + PAGE_SIZE for some, _ in found) else None
    return render_template("jobs.html", nodes=rows, after=after, problem=problem), 400 if problem else 200


@blueprint.post("/jobs")
def start() -> ResponseReturnValue:
    node, spider = _get_node_or_404(), get_field("spider")
    if spider not in jobs.URL_SETTING_BY_SPIDER:
        abort(400, "There is no such spider.")
    try:
        job = jobs.start_job(
            get_database(), current_username(), node, spider, get_field("address"), get_field("settings")
        )
    except LinkspiderError as error:
        return listed(to_sentence(error))
    flash(f"The job {job} is scheduled.")
    return redirect(url_for(".listed"), 303)


@blueprint.post("/jobs/cancel")
def cancel() -> ResponseReturnValue:
    flash(
        _CANCEL_MESSAGES[
            jobs.cancel_job(get_database(), current_username(), _get_node_or_404(), get_field("job"))
        ]
    )
    return redirect(url_for(".listed"), 303)


@blueprint.get("/jobs/log")
def log() -> ResponseReturnValue:
    node = _get_node_or_404()
    job = next((each for each in node.list_jobs() if each.id == get_field("job")), None)
    if job is None:
        abort(404, "The node knows no such job.")
    lines = node.fetch_log(job).splitlines()
    return render_template(
        "job_log.html", job=job, node=node.name, lines=lines[-_MAX_LOG_LINES:], total=len(lines)
    )


def _get_nodes() -> list[ScrapydClient]:
    config = get_console().config
    return [ScrapydClient(url, config) for url in config.scrapyd]


def _get_node_or_404() -> ScrapydClient:
    return next((node for node in _get_nodes() if node.name == get_field("node")), None) or abort(
        404, "There is no such Scrapyd in the console's settings."
    )


def _try_list_jobs(node: ScrapydClient) -> tuple[list[ScrapydJob], str]:
    try:
        return node.list_jobs(), ""
    except LinkspiderError as error:
        return [], to_sentence(error)
