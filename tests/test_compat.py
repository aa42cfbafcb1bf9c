"""The import paths of earlier releases still work, and warn."""

import sys
from importlib import import_module

import pytest

from linkspider.compat import new_location
from linkspider.compat.table import MOVED

pytestmark = pytest.mark.filterwarnings("ignore:linkspider.*is deprecated:DeprecationWarning")


@pytest.mark.parametrize("old", MOVED)
def test_every_entry_of_the_table_leads_to_its_new_place_with_a_warning(old):
    new, renamed = MOVED[old]
    if new != old:
        sys.modules.pop(f"linkspider.{old}", None)
        with pytest.warns(
            DeprecationWarning, match=rf"linkspider.{old} is deprecated; use linkspider.{new}$"
        ):
            import_module(f"linkspider.{old}")
    module = import_module(f"linkspider.{old}")

    for name, new_name in renamed.items():
        old_class, _, member = name.partition(".")
        if member:
            check_member(getattr(module, old_class), member, new_name)
        else:
            with pytest.warns(DeprecationWarning, match=f"{old}.{name} is deprecated"):
                value = getattr(module, name)
            path, attribute = new_location(old, name)
            assert value is getattr(import_module(path), attribute)


def check_member(cls, old, new):
    """Assert that the old attribute of the class warns, and reads the new one."""

    class Instance:
        pass

    instance = Instance()
    setattr(instance, new, "the value")
    with pytest.warns(DeprecationWarning, match=f"use {cls.__name__}.{new}$"):
        assert vars(cls)[old].__get__(instance, cls) == "the value"


def test_code_written_against_the_first_release_runs_with_warnings_that_point_to_it():
    with pytest.warns(DeprecationWarning, match="is deprecated") as caught:
        from linkspider import urls
        from linkspider.errors import CANNOT_DO_JOB
        from linkspider.judge import outcome, steps

        answer = steps.Answer(urls.resolve("http://site.test/a/", "../b"), 200)
        values = (
            answer.url,
            answer.gist,
            outcome.may_pass("timeout"),
            outcome.verdict_of("ok"),
            CANNOT_DO_JOB,
        )

    assert values == ("http://site.test/b", None, True, "ok", 2)
    assert __file__ in {warning.filename for warning in caught}


def test_a_name_that_never_existed_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        import_module("linkspider.judge.nothing")
    for module in ("linkspider.judge.walls", "linkspider.errors", "linkspider"):
        assert not hasattr(import_module(module), "nothing")
