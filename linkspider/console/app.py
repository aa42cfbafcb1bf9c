"""The Flask application."""

import secrets
from threading import local

from flask import Flask, Response, g, render_template
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug.exceptions import HTTPException

from linkspider import __version__, urls
from linkspider.config import Config
from linkspider.console import access, audit, citations, jobs, links, reviews, sites, wikis
from linkspider.console.context import Console, database
from linkspider.console.throttle import Throttle
from linkspider.errors import LinkspiderError, UnavailableError, complain
from linkspider.render import history, trend
from linkspider.render.templating import asset, shared_options
from linkspider.render.wording import wording_of
from linkspider.store.reviews import count_open_reviews
from linkspider.text import counted, sentence, shortened

MOST_BYTES_POSTED = 4 * 1024 * 1024
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none';"
        " frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(config: Config) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions["linkspider"] = Console(config, local(), Throttle())
    # Flask's own session carries only the message after a redirect, so a restart may lose its key.
    app.secret_key = secrets.token_bytes()
    app.config.update(
        SESSION_COOKIE_NAME="linkspider_message",
        SESSION_COOKIE_SAMESITE="Lax",
        MAX_CONTENT_LENGTH=MOST_BYTES_POSTED,
        MAX_FORM_MEMORY_SIZE=MOST_BYTES_POSTED,
    )
    _set_up_templates(app)
    for part in (access, sites, links, reviews, wikis, citations, jobs, audit):
        app.register_blueprint(part.pages)
    app.add_url_rule("/style.css", "style", lambda: _style(app))
    app.after_request(_with_headers)
    app.register_error_handler(
        HTTPException, lambda error: _problem(error.name, error.description, error.code)
    )
    app.register_error_handler(
        LinkspiderError, lambda error: _problem("That did not work", sentence(error), 400)
    )
    app.register_error_handler(UnavailableError, _unavailable)
    return app


def _set_up_templates(app: Flask) -> None:
    loader = ChoiceLoader([PackageLoader("linkspider.console"), PackageLoader("linkspider.render")])
    app.jinja_options = shared_options() | {"loader": loader, "trim_blocks": False}
    app.jinja_env.filters |= {"counted": counted, "number": "{:,}".format, "shortened": shortened}
    app.jinja_env.tests["web_url"] = urls.is_web_url
    app.jinja_env.globals |= {
        "history": history,
        "trend": trend,
        "wording_of": wording_of,
        "version": __version__,
    }
    app.jinja_env.globals |= {
        "csrf_token": access.csrf_token,
        "open_reviews": lambda: count_open_reviews(database()),
    }


def _style(app: Flask) -> Response:
    own = app.jinja_env.get_template("console.css").render()
    return Response(asset("report.css") + own, mimetype="text/css")


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _unavailable(error: UnavailableError) -> tuple[str, int]:
    """A visitor who is not known to be logged in is not told where our servers are."""
    complain(error)
    is_known = bool(g.pop("account", None))
    return _problem("Not available", sentence(error) if is_known else "The database does not answer.", 503)


def _problem(title: str, text: str, status: int) -> tuple[str, int]:
    return render_template("problem.html", title=title, text=text), status
