"""Spares pytest work that it repeats for every case, and that comes out the same each time."""

from __future__ import annotations

import functools
import sys
from typing import Any

import pytest

_REQUEST_FUNCTION = "RequestFixtureDef.__init__.<locals>.<lambda>"


def after_collection(session: pytest.Session) -> None:
    # Which conftests apply to a file is settled by now.
    session.gethookproxy = functools.cache(session.gethookproxy)  # type: ignore[method-assign,assignment]
    # pytest 9 makes a function of no arguments for each parameter, and inspects its signature.
    fixtures: Any = sys.modules.get("_pytest.fixtures")
    if original := getattr(fixtures, "getfuncargnames", None):

        def argument_names(function: Any, **options: Any) -> Any:
            is_request = getattr(function, "__qualname__", "") == _REQUEST_FUNCTION
            if is_request and not function.__code__.co_argcount:
                return ()
            return original(function, **options)

        fixtures.getfuncargnames = argument_names


def pass_on_location(item: pytest.Item, following: pytest.Item | None) -> None:
    """The cases of one function are at one place, which pytest would look up on the disk."""
    if (
        type(item) is pytest.Function
        and type(following) is pytest.Function
        and following.parent is item.parent
        and following.originalname == item.originalname
        and "location" in vars(item)
    ):
        path, line, name = item.location
        vars(following).setdefault(
            "location", (path, line, name.removesuffix(item.name) + following.name)
        )
