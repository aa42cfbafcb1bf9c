"""Logging in, and writing."""

from collections.abc import Callable, Mapping
from hashlib import md5

from linkspider.config import Config
from linkspider.errors import LinkspiderError
from linkspider.wiki.api.client import Json, WikiApiClient, WikiApiError
from linkspider.wiki.api.pages import WikiPage

_BLOCKED_CODES = frozenset(
    {"blocked", "autoblocked", "globalblocking-blockedtext-ip", "globalblocking-blockedtext-range"}
)
_PERMISSION_DENIED_CODES = frozenset(
    {"permissiondenied", "writeapidenied", "noapiwrite", "noedit", "confirmemail", "badtoken"}
)


class EditConflictError(Exception):
    """Someone else has changed the page since it was read."""


class EditRejectedError(Exception):
    """The wiki does not take this edit, but may take others. Says why."""


class WikiSession:
    def __init__(self, api: WikiApiClient, config: Config) -> None:
        self._api = api
        self._config = config
        self._csrf_token = ""

    async def log_in(self) -> None:
        if not (self._config.wiki_user and self._config.wiki_password):
            return
        token = (await self._api.query_once(meta="tokens", type="login"))["tokens"]["logintoken"]
        login = {
            "lgname": self._config.wiki_user,
            "lgpassword": self._config.wiki_password.get_secret_value(),
        }
        reply = (await self._api.call({"action": "login", **login, "lgtoken": token}))["login"]
        if reply["result"] != "Success":
            cause = reply.get("reason", reply["result"])
            raise LinkspiderError(
                f"the wiki refused the login of {self._config.wiki_user}: {cause}"
                " (wiki_user and wiki_password come from Special:BotPasswords)"
            )
        self._api.is_logged_in = True
        if self._config.apply:
            await self._require_edit_right()

    async def _require_edit_right(self) -> None:
        user = (await self._api.query_once(meta="userinfo", uiprop="blockinfo|rights"))["userinfo"]
        if "blockid" in user and not user.get("blockpartial"):
            raise LinkspiderError(
                f"the bot is blocked on the wiki: {user.get('blockreason') or 'no reason given'}"
            )
        if "edit" not in user["rights"]:
            raise LinkspiderError(
                f"{self._config.wiki_user} may not edit; grant that in Special:BotPasswords"
            )

    async def edit(
        self, page: WikiPage, text: str, summary: str, before_try: Callable[[], None]
    ) -> int | None:
        """Gives the new revision, if there is one. With `baserevid`, sending it twice does no harm."""
        base = {"baserevid": page.revision_id, "starttimestamp": page.start_timestamp, "nocreate": 1}
        return await self._submit_edit(
            page.title, text, {"summary": summary, **base}, before_try, repeatable=True
        )

    async def add_section(
        self, title: str, heading: str, text: str, summary: str, before_try: Callable[[], None]
    ) -> int | None:
        section = {"section": "new", "sectiontitle": heading, "summary": summary}
        return await self._submit_edit(title, text, section, before_try, repeatable=False)

    async def _submit_edit(
        self,
        title: str,
        text: str,
        more: Mapping[str, object],
        before_try: Callable[[], None],
        repeatable: bool,
    ) -> int | None:
        checksum = md5(text.encode(), usedforsecurity=False).hexdigest()
        edit = {
            "action": "edit",
            "title": title,
            "text": text,
            "md5": checksum,
            "bot": 1,
            "watchlist": "nochange",
        }
        try:
            result = (await self._call_with_token({**edit, **more}, before_try, repeatable))["edit"]
        except WikiApiError as error:
            raise _translate_edit_error(error) from None
        if result.get("result") != "Success":
            raise EditRejectedError(
                "the wiki wants a captcha" if "captcha" in result else "a filter stopped the edit"
            )
        revision: int | None = result.get("newrevid")
        return revision

    async def _call_with_token(self, edit: Json, before_try: Callable[[], None], repeatable: bool) -> Json:
        is_fresh = not self._csrf_token
        self._csrf_token = (
            self._csrf_token or (await self._api.query_once(meta="tokens"))["tokens"]["csrftoken"]
        )
        try:
            return await self._api.call(edit | {"token": self._csrf_token}, before_try, repeatable)
        except WikiApiError as error:
            if error.code != "badtoken" or is_fresh:
                raise
        self._csrf_token = ""
        return await self._call_with_token(edit, before_try, repeatable)


def _translate_edit_error(error: WikiApiError) -> Exception:
    if error.code == "editconflict":
        return EditConflictError()
    if error.code in _BLOCKED_CODES and not error.details.get("blockinfo", {}).get("blockpartial"):
        return LinkspiderError(f"the bot is blocked on the wiki: {error.info}")
    if error.code in _PERMISSION_DENIED_CODES:
        return LinkspiderError(f"the bot may not edit ({error.code}): {error.info}")
    return EditRejectedError(f"{error.info.rstrip('.')} ({error.code})")
