"""Many subcases inside one pytest item."""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

from gpuconform.testing import context

Values = Iterable[Any] | Mapping[str, Any] | Callable[..., Iterable[Any] | Mapping[str, Any]]
Case = Callable[..., object]


def sweep(**axes: Values) -> Callable[[Case], Case]:
    """Run a case once for each combination of the axes' values.

    An axis is a list of values, a mapping from ids to values, or a function that returns either.
    Such a function may take the case's parameters and fixtures, and earlier axes, by name.
    """
    # A generator object would be empty the second time that a parametrised case runs.
    axes = {name: list(axis) if isinstance(axis, Iterator) else axis for name, axis in axes.items()}

    def decorate(case: Case) -> Case:
        if hasattr(case, "swept_axes"):
            raise TypeError(f"{case.__name__}: give every axis to one @sweep")
        own = inspect.signature(case).parameters
        if unknown := [name for name in axes if name not in own]:
            raise TypeError(f"{case.__name__} has no parameter {unknown[0]!r} to sweep")
        wanted = [*own, *(name for axis in axes.values() for name in _needs(axis))]

        @functools.wraps(case)
        def run(*instance: Any, **arguments: Any) -> None:
            def call(values: dict[str, Any]) -> None:
                unrun = case(*instance, **{name: values[name] for name in own if name in values})
                if inspect.isawaitable(unrun) or isinstance(unrun, Generator | AsyncGenerator):
                    raise context.SweepError("@sweep cannot run an async or generator function")

            subcases = [
                (name, functools.partial(call, values)) for name, values in _expand(axes, arguments)
            ]
            context.current().run_sweep(subcases)

        # pytest takes every parameter that it sees for a fixture.
        visible = [
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD)
            for name in dict.fromkeys(wanted)
            if name not in axes and (name not in own or own[name].default is own[name].empty)
        ]
        run.__dict__.update(__signature__=inspect.Signature(visible), swept_axes=tuple(axes))
        return run

    return decorate


def _needs(axis: Values) -> list[str]:
    if not callable(axis) or isinstance(axis, Iterable):
        return []
    parameters = inspect.signature(axis).parameters.values()
    return [parameter.name for parameter in parameters if parameter.default is parameter.empty]


def _expand(
    axes: Mapping[str, Values], arguments: dict[str, Any]
) -> list[tuple[str, dict[str, Any]]]:
    rows: list[tuple[list[str], dict[str, Any]]] = [([], arguments)]
    for name, axis in axes.items():
        needs = _needs(axis)
        try:
            rows = [
                ([*labels, f"{name}={label}"], {**values, name: value})
                for labels, values in rows
                for label, value in _labelled(axis, {need: values[need] for need in needs})
            ]
        except Exception as error:
            raise context.SweepError(f"the sweep over {name!r} raised {error!r}") from error
        if not rows:
            raise context.SweepError(f"the sweep over {name!r} is empty, so nothing was tested")
    seen: Counter[str] = Counter()
    subcases = []
    for labels, values in rows:
        name = ",".join(labels)
        seen[name] += 1
        subcases.append((name if seen[name] == 1 else f"{name}#{seen[name]}", values))
    return subcases


def _labelled(axis: Values, arguments: dict[str, Any]) -> list[tuple[str, Any]]:
    values = axis if isinstance(axis, Iterable) else axis(**arguments)
    if isinstance(values, Mapping):
        return [(str(label), value) for label, value in values.items()]
    return [(_label(value), value) for value in values]


def _label(value: object) -> str:
    """A readable id that is the same in every process, so never one with an address."""
    if isinstance(value, slice):
        return f"{value.start or 0}..{'' if value.stop is None else value.stop}"
    if isinstance(value, Enum):
        return str(value.name)
    if isinstance(value, bytes):
        return value.hex() if len(value) <= 16 else f"{len(value)}-bytes"
    if isinstance(value, tuple | list):
        separator = "x" if all(isinstance(item, int) for item in value) else "/"
        return separator.join(map(_label, value))
    text = " ".join(str(getattr(value, "__name__", value)).split())
    return type(value).__name__ if " at 0x" in text else text[:80]
