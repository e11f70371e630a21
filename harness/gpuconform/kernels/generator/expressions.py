"""Random expressions that are defined and exact, whatever the variables hold."""

from __future__ import annotations

import functools
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuconform.kernels import build, operations, printers, tree
from gpuconform.kernels.generator.arguments import (
    PLAIN_LIMIT,
    Guard,
    choose_arguments,
    guarded,
    guards_for,
)
from gpuconform.kernels.generator.resources import Resources
from gpuconform.kernels.operations import Overload
from gpuconform.kernels.traits import CONSTRUCTS, matcher, operation_trait, type_traits
from gpuconform.kernels.tree import Expression, Name, Variable
from gpuconform.kernels.types import (
    BOOL,
    Array,
    Matrix,
    Scalar,
    Struct,
    Type,
    Vector,
    i32,
    parts_of,
    scalar_of,
    shaped_like,
    types_in,
    u32,
)

#: Compilers have most rules for these, so they come more often than the rest of the table.
_OPERATORS = (
    *("add", "subtract", "multiply", "divide", "remainder", "negate", "min", "max", "abs"),
    *("bit_and", "bit_or", "bit_xor", "bit_not", "shift_left", "shift_right", "select"),
)
_ORDERS = ("less", "less_equal", "greater", "greater_equal")
#: The share of the constructs that one kernel has.
_KEPT = 0.7


@functools.cache
def _holds(whole: Type) -> frozenset[Type]:
    return frozenset(types_in(whole))


class Expressions:
    def __init__(self, resources: Resources, chance: random.Random, avoided: Sequence[str]) -> None:
        """`avoided` has patterns for the traits that the kernel is not to have."""
        self.resources, self.chance, self.repertoire = resources, chance, resources.repertoire
        self.target, self.numbers = self.repertoire.target, resources.numbers
        self._avoids = functools.cache(matcher(avoided))
        self._constructs = {it for it in CONSTRUCTS if chance.random() < _KEPT}
        self._operators = chance.sample(_OPERATORS, 7)
        self._inputs: dict[Type, list[Expression]] = {}
        #: Those in scope, and those of them that statements may assign.
        self.variables: list[Variable] = []
        self.assignable: set[Variable] = set()
        #: Every value that a function computes is folded into this.
        self.digest = Variable("digest", u32)
        self.types = self._choose_types()

    def may(self, *traits: str) -> bool:
        return not any(map(self._avoids, traits))

    def has(self, *constructs: str) -> bool:
        return self._constructs.issuperset(constructs) and self.may(*constructs)

    def sometimes(self, share: float) -> bool:
        return self.chance.random() < share

    def allows(self, overload: Overload, constant: Sequence[bool] = ()) -> bool:
        types = (it for type in (overload.result, *overload.arguments) for it in type_traits(type))
        return self.may(operation_trait(overload, constant), *types)

    def _choose_types(self) -> list[Type]:
        chance, repertoire = self.chance, self.repertoire
        integers = [it for it in repertoire.scalars_of("ui") if self.may(*type_traits(it))]
        floats = [it for it in repertoire.scalars_of("f") if self.may(*type_traits(it))]
        scalars = [chance.choice([u32, i32]), chance.choice(integers), chance.choice(floats)]
        scalars = scalars[: 2 + self.sometimes(0.6)]
        lengths = [it for it in repertoire.lengths if it <= 4 or self.has("long-vector")]
        types: list[Type] = [*scalars, *scalars[:2]]
        types.append(Vector(chance.choice(scalars), chance.choice(lengths)))
        small: list[Type] = [*scalars, Vector(chance.choice(scalars), chance.randint(2, 3))]
        if self.has("array") and self.sometimes(0.7):
            small.append(Array(chance.choice(scalars), chance.randint(2, 4)))
            types.append(Array(chance.choice(small), chance.randint(2, 3)))
        if self.has("matrix") and self.sometimes(0.5):
            rows = Vector(chance.choice(floats), chance.randint(2, 3 + self.sometimes(0.3)))
            types += [Matrix(rows, chance.randint(2, 4)), rows, rows.element]
        if self.has("struct") and self.sometimes(0.7):
            members = [(name, chance.choice([*small, BOOL])) for name in "pqr"]
            record = Struct(self.resources.name("Record"), tuple(members[: chance.randint(2, 3)]))
            is_listed = self.has("array") and self.sometimes(0.3)
            types.append(Array(record, 2) if is_listed else record)
        return types

    def literal(self, type: Type) -> Expression:
        if isinstance(type, Scalar | Vector):
            return build.expression(self.numbers.draw(type, 1, "plain")[0], type)
        return tree.Construct(type, tuple(map(self.literal, parts_of(type))))

    def input(self, type: Type) -> Expression:
        rows = self.numbers.draw(type, self.resources.count, "plain")
        return self.resources.input(type, rows)

    def noise(self, below: int) -> Expression:
        """A u32 that is spread evenly over the invocations, so that no branch is dead."""
        if self.sometimes(0.25):
            rows = self.numbers.chance.integers(below, size=self.resources.count, dtype=np.uint32)
            return self.resources.input(u32, rows)
        bits = build.apply("shift_right", Name(self.digest), self.chance.randint(1, 24))
        if below & below - 1:
            return build.apply("remainder", bits, below)
        return build.apply("bit_and", bits, below - 1)

    def condition(self, odds: int = 2) -> Expression:
        """It holds for about one invocation in `odds`."""
        if odds == 2 and self.sometimes(0.3):
            type = self.chance.choice([it for it in self.types if isinstance(it, Scalar)])
            sides = (self.value(type, 1), self.input(type))
            return tree.Apply(self.chance.choice(_ORDERS), sides)
        test = build.apply("equal", self.noise(odds), self.chance.randrange(odds))
        if self.has("short-circuit") and self.sometimes(0.2):
            return tree.ShortCircuit(self.chance.choice(["and", "or"]), test, self.condition())
        return test

    def place(self, type: Type, among: Sequence[Variable]) -> Expression | None:
        """A variable of the type, or such a part of one. Recent variables come more often."""
        holders = [it for it in among if type in _holds(it.type)]
        if not holders:
            return None
        place: Expression = Name(self.chance.choice(holders + holders[-3:]))
        while place.type != type:
            parts = parts_of(place.type)
            position = self.chance.choice([n for n, it in enumerate(parts) if type in _holds(it)])
            construct = "vector-index" if isinstance(place.type, Vector) else "index"
            if not isinstance(place.type, Struct) and self.has(construct) and self.sometimes(0.6):
                index = self.noise(len(parts))
                place = tree.Index(place, build.construct(self.chance.choice([u32, i32]), index))
            else:
                place = build.part(place, position)
        return place

    def value(self, type: Type, depth: int = 2) -> Expression:
        """Never a constant, so that no operation on it is a const-expression."""
        if not isinstance(type, Scalar | Vector):
            held = self.place(type, self._readable()) if self.sometimes(0.4) else None
            return held or self._construct(type, 0)
        if depth > 0 and self.sometimes(0.85):
            if isinstance(type, Vector) and self.sometimes(0.2):
                return self._rearranged(type, depth - 1)
            make = self._float if scalar_of(type).kind == "f" else self._integral
            if made := make(type, depth - 1):
                return made
        return self._leaf(type)

    def _readable(self) -> list[Variable]:
        return [it for it in self.variables if it.space != "constant"]

    def _leaf(self, type: Scalar | Vector) -> Expression:
        if type == u32 and self.sometimes(0.15):
            names = ["local_index", "local_id", "group_id", "group_count"]
            if self.has(name := self.chance.choice(names)):
                return tree.Id(name) if name == "local_index" else build.part(tree.Id(name), 0)
        for table in self.variables:
            is_fit = table.space == "constant" and parts_of(table.type)[0] == type
            if is_fit and self.sometimes(0.2):
                return tree.Index(Name(table), self.noise(len(parts_of(table.type))))
        if self.sometimes(0.85) and (held := self.place(type, self._readable())):
            return held
        earlier = self._inputs.setdefault(type, [])
        if len(earlier) < 2 or self.sometimes(0.2):
            earlier.append(self.input(type))
            return earlier[-1]
        return self.chance.choice(earlier)

    def _construct(self, type: Type, depth: int) -> Expression:
        parts = parts_of(type)
        varying = self.chance.sample(range(len(parts)), min(2, len(parts)))
        made = (
            self.value(part, depth) if n in varying else self.literal(part)
            for n, part in enumerate(parts)
        )
        return tree.Construct(type, tuple(made))

    def _rearranged(self, type: Vector, depth: int) -> Expression:
        match self.chance.randrange(3):
            case 0:
                return tree.Construct(type, (self.value(type.element, depth),))
            case 1 if self.has("known-component"):
                return self._construct(type, depth)
        components = self.chance.choices(range(type.length), k=type.length)
        return tree.Swizzle(self.value(type, depth), tuple(components))

    def operation(self, name: str, *types: Type) -> Overload | None:
        overload = operations.overloads_by_types(name).get(types)
        is_there = overload and printers.has_spelling(overload, self.target.language)
        return overload if overload and is_there and self.allows(overload) else None

    def _other_type(self, like: Type, kinds: str) -> Type:
        scalars = [it for it in self.types if isinstance(it, Scalar) and it.kind in kinds]
        return shaped_like(like, self.chance.choice(scalars))

    def _integral(self, type: Type, depth: int) -> Expression | None:
        scalar, named = scalar_of(type), self.repertoire.integral.get(type, {})
        if scalar == BOOL or self.sometimes(0.2):
            source = self._other_type(type, "uif")
            if scalar == BOOL:
                test = self.operation(
                    self.chance.choice([*_ORDERS, "equal", "not_equal"]), source, source
                )
                return self.computed(test, depth) if test else None
            if not self.operation(f"to_{scalar}", source):
                return None
            value = self.value(source, depth)
            if scalar_of(source).kind == "f" and scalar.kind == "u":
                value = build.apply("abs", value)
                if not printers.has_spelling(value.overload, self.target.language):
                    return None
            return build.construct(type, value)
        name = self.chance.choice(self._operators if self.sometimes(0.8) else list(named))
        if name not in named:
            return None
        overload = self.chance.choice(named[name])
        guards = guards_for(overload, self.target)
        return self.computed(overload, depth) if guards and guards[1] else None

    def computed(self, overload: Overload, depth: int) -> Expression | None:
        """The operation on other expressions, and at times with a literal."""
        found, types = guards_for(overload, self.target), overload.arguments
        position = -1
        if len(types) > 1 and self.sometimes(0.4):
            position = self.chance.choice([len(types) - 1, self.chance.randrange(len(types))])
        if not found or not self.allows(overload, [n == position for n in range(len(types))]):
            return None
        arguments = [
            self._known(overload, n, guard) if n == position else self._guarded(type, guard, depth)
            for n, (type, guard) in enumerate(zip(types, found[0], strict=True))
        ]
        return tree.Apply(overload.name, tuple(arguments))

    def _guarded(self, type: Type, guard: Guard, depth: int) -> Expression:
        value = self.value(type, depth)
        for name, number in guard:
            value = build.apply(name, value, number)
        return value

    def _known(self, overload: Overload, position: int, guard: Guard) -> Expression:
        type = overload.arguments[position]
        row: Any = guarded(guard, self.numbers.draw(type, 1, "plain"))[0]
        if self.target.specification == "wgsl" and scalar_of(type).is_integer:
            # It refuses some literals that it defines at run time, such as a divisor of 0.
            rows = choose_arguments(self.numbers, overload, self.target, 1, constant=True)
            row = guarded(guard, rows.columns[position])[0] if rows else row
        return build.expression(self.as_literals(row), type)

    def as_literals(self, numbers: Any) -> Any:
        """Fit to stand beside a run-time operand."""
        if self.target.simplifies_zero and numbers.dtype.kind == "f":
            return numbers + (numbers == 0)
        return numbers

    def _float(self, type: Type, depth: int) -> Expression | None:
        """A plain float, from others."""
        name = self.chance.choice(["min", "max", "negate", "abs", "floor", "select", "", "", "+"])
        if name == "+":
            if not all(self.operation(it, type, type) for it in ("multiply", "add", "min", "max")):
                return None
            x, y, z = (self.value(type, 0) for _ in range(3))
            total = build.apply("floor", build.apply("add", build.apply("multiply", x, y), z))
            return build.apply("min", build.apply("max", total, -PLAIN_LIMIT), PLAIN_LIMIT)
        if not name:
            source = self._other_type(type, "ui")
            if not self.operation(f"to_{scalar_of(type)}", source):
                return None
            small = build.apply("bit_and", self.value(source, depth), PLAIN_LIMIT - 1)
            return build.construct(type, small)
        types = [type] * (1 + (name in ("min", "max", "select")))
        types[:0] = [shaped_like(type, BOOL)] * (name == "select")
        if not self.operation(name, *types):
            return None
        return tree.Apply(name, tuple(self.value(it, depth) for it in types))
