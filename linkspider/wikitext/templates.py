"""Reads the references that citation and archive templates hold."""

import re
from collections import Counter
from collections.abc import Iterator

from linkspider.wikitext.calls import OPAQUE, Call, Span
from linkspider.wikitext.dialect import Dialect, Mark, templates_in
from linkspider.wikitext.links import is_one_url, target_of
from linkspider.wikitext.profile import ArchiveTemplate, Citation
from linkspider.wikitext.references import Copy, Reference


def reference_to(written: str, span: Span, dialect: Dialect) -> Reference | None:
    """None for what is no web address, or leads into the wiki itself."""
    target = target_of(written)
    if target is None or target.partition("//")[2].startswith(dialect.installation.own_urls):
        return None
    url, mark, fragment = target.partition("#")
    reference = Reference(span, url, written, mark + fragment)
    if archived := dialect.services.read(target):
        reference.copy, reference.is_recovered = Copy(target, written), True
        reference.url = archived.original or ""
    return reference


def _url_in(value: str) -> str:
    """Empty unless the value is one URL, which needs no template expanded."""
    url = value.replace("{{!}}", "%7C").replace("{{=}}", "=")
    return url if is_one_url(url) else ""


def citation_references(call: Call, citation: Citation, dialect: Dialect) -> Iterator[Reference]:
    """The one that the archive parameters belong to comes first."""
    values = [
        parameter.value for parameter in call.named((*citation.url, *citation.other_urls)) if parameter.value
    ]
    for n, value in enumerate(values):
        reference = reference_to(_url_in(value), call.span, dialect)
        if reference is None:
            continue
        reference.call = call
        reference.label = call.value(citation.title).replace(OPAQUE, "")
        reference.access_date = dialect.calendar.read(call.value(citation.access_date))
        reference.is_paywalled = n == 0 and call.value(citation.paywall).lower() in citation.paywall_values
        if n or not call.value(citation.url):
            reference.flaw = "the citation's archive belongs to another of its links"
        else:
            _add_archive(reference, call, citation, dialect)
            reference.flaw = reference.flaw or _flaw_of(call, citation, dialect)
        yield reference


def _add_archive(reference: Reference, call: Call, citation: Citation, dialect: Dialect) -> None:
    value = call.value(citation.archive_url)
    if value and reference.is_recovered:
        reference.flaw = "its URL is an archive's, and it has another archive too"
    elif value:
        day = dialect.calendar.read(call.value(citation.archive_date))
        reference.copy = Copy(target_of(_url_in(value)), value, day, call)


def _flaw_of(call: Call, citation: Citation, dialect: Dialect) -> str:
    statuses = [name for status in citation.status for name in status.names]
    ours = (citation.archive_url, citation.archive_date, statuses)
    repeated = Counter(parameter.name for parameter in call.parameters).most_common(1)[0][1] > 1
    if repeated or any(sum(bool(each.value) for each in call.named(names)) > 1 for names in ours):
        return "it has a parameter twice"
    if any(each.has_comment or OPAQUE in each.value for names in ours for each in call.named(names)):
        return "someone has left a note in its archive parameters"
    inner = (
        dialect.role_of(name)
        for each in call.parameters
        if "{{" in each.value
        for name in templates_in(each.value)
    )
    if any(
        isinstance(role, ArchiveTemplate) or role in (Mark.DEAD, Mark.PERMANENTLY_DEAD, Mark.IGNORE)
        for role in inner
    ):
        return "it has a tag inside"
    if any(re.search(r"</?ref\b", each.value, re.IGNORECASE) for each in call.parameters):
        return "it has a reference inside"
    return ""


def archive_reference(call: Call, template: ArchiveTemplate, dialect: Dialect) -> Reference:
    """Its `url` is empty if the template does not tell what it is a copy of."""
    original, stamp = _url_in(call.value(template.original)), call.value(template.wayback)
    written = call.value(template.archive_url)
    if original and re.fullmatch(r"\d{8}(\d{6})?", stamp):
        written = f"https://web.archive.org/web/{stamp}/{original}"
    archive_url = target_of(_url_in(written))
    archived = dialect.services.read(archive_url) if archive_url else None
    url = (target_of(original) or (archived and archived.original) or "").partition("#")[0]
    copy = Copy(archive_url, written, dialect.calendar.read(call.value(template.date)), call)
    label = call.value(template.title)
    reference = Reference(call.span, url, original, label=label, call=call, copy=copy, is_recovered=True)
    known = {*template.archive_url, *template.original, *template.wayback, *template.date, *template.title}
    known |= {dialect.profile.dates.parameter, *template.remarks}
    if any(
        each.has_comment or OPAQUE in each.value or (each.value and each.name not in known)
        for each in call.parameters
    ):
        reference.flaw = "its archive template holds more than one link and its date"
    return reference
