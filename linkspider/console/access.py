"""Logging in, and what guards every other page."""

import math
import re
import secrets
import shlex
import time
from hashlib import sha256
from pathlib import Path

from flask import Blueprint, abort, g, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from linkspider.config import Config
from linkspider.console.context import console, database, field
from linkspider.steering.accounts import authenticated
from linkspider.store.accounts import begin_login, end_login, find_accounts, logged_in
from linkspider.text import counted

pages = Blueprint("access", __name__)
_COOKIE = "linkspider_login"
_SECONDS_LOGGED_IN = 12 * 3600
_LONGEST_NAME = 100
_OPEN = ("access.login", "style")
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def csrf_token() -> str:
    """Only whoever has the cookie can work it out. A visitor who is not logged in has one too."""
    return sha256(f"csrf {g.token}".encode()).hexdigest()


@pages.before_app_request
def _guard() -> ResponseReturnValue | None:
    g.token = request.cookies.get(_COOKIE) or secrets.token_urlsafe()
    g.account = logged_in(database(), g.token, time.time())
    if not (g.account or request.endpoint in _OPEN):
        wanted = request.full_path.rstrip("?") if request.method == "GET" and request.path != "/" else None
        return redirect(url_for("access.login", next=wanted))
    if request.method not in ("GET", "HEAD"):
        # Cookies do not keep to a port, so another server on this host could set one that it knows.
        is_own_page = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if not (
            is_own_page
            and secrets.compare_digest(request.form.get("csrf", "").encode(), csrf_token().encode())
        ):
            abort(
                403,
                "The form has expired, or came from another site. Go back, reload the page and try again.",
            )
        if request.blueprint != pages.name and not (g.account and g.account.is_admin):
            abort(403, "Your account may view, but not change anything.")
    return None


@pages.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return _onwards() if g.account else _login_page()
    name, address, throttle = field("name")[:_LONGEST_NAME], request.remote_addr or "", console().throttle
    if wait := math.ceil(throttle.begin_try(name, address, time.monotonic())):
        page = _login_page(f"Too many logins have failed. Try again in {counted(wait, 'second')}.", 429)
        page.headers["Retry-After"] = str(wait)
        return page
    account = authenticated(database(), name, request.form.get("password", ""))
    if account is None:
        return _login_page("The name or the password is wrong.", 403)
    throttle.succeeded(name, address)
    g.token = secrets.token_urlsafe()
    begin_login(database(), g.token, account.name, time.time(), _SECONDS_LOGGED_IN)
    return _with_cookie(_onwards())


@pages.post("/logout")
def logout() -> ResponseReturnValue:
    end_login(database(), g.token)
    response = redirect(url_for(".login"), 303)
    response.delete_cookie(_COOKIE)
    return response


def first_account_command(config: Config) -> str:
    place = shlex.quote(str(config.db)) if isinstance(config.db, Path) else "URL"
    return f"linkspider account add NAME --role admin --db {place}"


def _onwards() -> Response:
    return redirect(field("next") if _OWN_PATH.fullmatch(field("next")) else "/", 303)


def _login_page(problem: str = "", status: int = 200) -> Response:
    first_step = "" if find_accounts(database()) else first_account_command(console().config)
    page = render_template(
        "login.html", problem=problem, first_step=first_step, name=field("name"), next=field("next")
    )
    return _with_cookie(make_response(page, status))


def _with_cookie(response: Response) -> Response:
    # Behind a proxy, only the browser knows that it uses TLS.
    is_secure = request.headers.get("Origin", "").startswith("https:")
    if g.token != request.cookies.get(_COOKIE):
        response.set_cookie(_COOKIE, g.token, httponly=True, samesite="Lax", secure=is_secure)
    return response
