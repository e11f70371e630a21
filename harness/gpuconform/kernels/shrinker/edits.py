"""Changes to a kernel's tree. One may leave it malformed or undefined, which its user finds out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from gpuconform.kernels import analysis, build, sample, tree
from gpuconform.kernels.tree import Block, Expression, Function, Name, Statement, Variable
from gpuconform.kernels.types import VOID, Scalar, Type, Vector, parts_of, scalar_of, types_in

COMPOUND = (tree.If, tree.For, tree.While, tree.Switch)
#: No other value can be a statement of the kernel language, in which a finding's case is written.
_STANDS_ALONE = (tree.Apply, tree.Call, tree.ShortCircuit)


def nodes_of(body: Block) -> list[analysis.Node]:
    return analysis.walk_with_callees(Function("", (), body))


def statements_of(body: Block) -> list[Statement]:
    return [node for node in nodes_of(body) if isinstance(node, Statement)]


def replaced(body: Block, changes: Mapping[int, Any]) -> Block:
    """`changes` has a node, or a tuple of statements, for the `id` of each node to replace."""
    return analysis.edit(body, lambda node: changes.get(id(node), node))


def is_input(node: analysis.Node) -> bool:
    """An invocation's own element of a buffer, which is as small as a run-time value gets."""
    return (
        isinstance(node, tree.Index)
        and isinstance(node.base, Name)
        and node.base.variable.space in ("read", "storage")
        and node.index == sample.INVOCATION
    )


def size(body: Block) -> int:
    """What every edit must lessen. A literal counts for more than an input, which shows no fold."""
    nodes = nodes_of(body)
    weights = {tree.Apply: 3, tree.Literal: 2, tree.Call: 6, tree.Declare: 2}
    return sum(weights.get(type(node), 1) - 3 * is_input(node) for node in nodes)


def stored_buffer(node: analysis.Node) -> Variable | None:
    root = tree.root_of(node.target) if isinstance(node, tree.Assign) else None
    return root if root and root.space == "storage" else None


def without_outputs(body: Block, kept: str = "") -> Block:
    """With no store to a buffer that nothing reads, but for the one of that name."""
    nodes = nodes_of(body)
    named = Counter(node.variable for node in nodes if isinstance(node, Name))
    stored = Counter(map(stored_buffer, nodes))
    changes = {
        id(node): _effects(node)
        for node in nodes
        if (buffer := stored_buffer(node)) and named[buffer] == stored[buffer]
        if buffer.name != kept
    }
    return replaced(body, changes)


def has_effects(node: analysis.Node) -> bool:
    return any(isinstance(it, tree.Call) or analysis.is_atomic(it) for it in analysis.walk(node))


def _effects(statement: Any) -> Block:
    value = statement.value
    if isinstance(value, tree.Call) and not value.function.body:
        return ()
    return _evaluations(value) if value else ()


def _evaluations(value: analysis.Node) -> Block:
    if not has_effects(value):
        return ()
    if isinstance(value, _STANDS_ALONE):
        return (tree.Evaluate(value),)
    return tuple(it for part in analysis.children(value) for it in _evaluations(part))


def _defined(node: analysis.Node) -> Variable | None:
    """The variable that a statement sets, if the kernel's caller cannot see that."""
    if isinstance(node, tree.Declare):
        return node.variable
    root = tree.root_of(node.target) if isinstance(node, tree.Assign) else None
    return root if root and root.space in ("local", "private", "workgroup") else None


def tidied(body: Block) -> Block:
    """Without what cannot reach a buffer."""
    while True:
        statements = statements_of(body)
        sources: dict[Variable | None, set[Variable]] = defaultdict(set)
        for statement in statements:
            for child in analysis.children(statement):
                if isinstance(child, Expression):
                    names = (it.variable for it in analysis.walk(child) if isinstance(it, Name))
                    sources[None if has_effects(child) else _defined(statement)].update(names)
        live, waiting = set(), list(sources[None])
        while waiting:
            if (variable := waiting.pop()) not in live:
                live.add(variable)
                waiting += sources[variable]
        changes: dict[int, Block] = {}
        for statement in statements:
            is_bare = isinstance(statement, tree.Evaluate) and not isinstance(
                statement.value, _STANDS_ALONE
            )
            if is_bare or _defined(statement) not in (None, *live):
                changes[id(statement)] = _effects(statement)
            elif _is_idle(statement):
                changes[id(statement)] = ()
        if not changes:
            return body
        body = replaced(body, changes)


def _is_idle(node: Statement) -> bool:
    if isinstance(node, tree.Evaluate):
        return isinstance(node.value, tree.Call) and not node.value.function.body
    is_empty = not any(isinstance(it, Statement) for it in analysis.walk(node)[1:])
    return isinstance(node, COMPOUND) and is_empty and not has_effects(node)


def simpler_statements(node: Statement, body: Block) -> Iterator[dict[int, Any]]:
    """Changes that take away a statement's structure."""
    blocks: list[Block] = []
    match node:
        case tree.If():
            blocks = [node.then, node.otherwise]
        case tree.For():
            blocks = [(tree.Declare(node.variable, node.start), *node.body)]
        case tree.While():
            blocks = [node.body]
        case tree.Switch(selector=selector, cases=cases, default=default):
            blocks = [*(case.body for case in cases), default]
            for n, case in enumerate(cases):
                for values in dict.fromkeys([(), case.values[:1], case.values[1:]]):
                    own = (tree.Case(values, case.body),) * bool(values)
                    blocks.append(
                        (tree.Switch(selector, cases[:n] + own + cases[n + 1 :], default),)
                    )
        case tree.Evaluate(value=tree.Call() as call) | tree.Assign(value=tree.Call() as call):
            blocks = [_inlined(node, call)]
        case tree.Declare(value=tree.Call() as call):
            blocks = [_inlined(node, call)]
        case tree.Declare(variable=variable, value=Expression() as value):
            uses = (it for it in nodes_of(body) if isinstance(it, Name) and it.variable is variable)
            if variable not in analysis.written(Function("", (), body)):
                yield {id(node): (), **dict.fromkeys(map(id, uses), value)}
    yield from ({id(node): block} for block in blocks if block)


def _inlined(statement: Any, call: tree.Call) -> Block:
    function = call.function
    pairs = list(zip(function.parameters, call.arguments, strict=True))
    pointees = {it: argument for it, argument in pairs if it.space == "pointer"}
    body = analysis.edit(
        function.body, lambda it: pointees.get(it.variable, it) if isinstance(it, Name) else it
    )
    start = [tree.Declare(it, argument) for it, argument in pairs if it not in pointees]
    if function.result == VOID or not isinstance(last := body[-1], tree.Return):
        return (*start, *body)
    end = replaced((statement,), {id(call): last.value})
    return (*start, *body[:-1], *(() if isinstance(statement, tree.Evaluate) else end))


def fewer_parameters(body: Block) -> Iterator[Block]:
    """Without a parameter of a function, or without its result."""
    for function in analysis.functions_of(Function("", (), body)):
        used = {it.variable for it in analysis.walk(function) if isinstance(it, Name)}
        kept = [n for n, it in enumerate(function.parameters) if it in used]
        parameters = tuple(function.parameters[n] for n in kept)
        returns = {id(it): tree.Return() for it in function.body if isinstance(it, tree.Return)}
        for result, inner in (
            (VOID, tuple(it for it in function.body if id(it) not in returns)),
            (function.result, function.body),
        ):
            smaller = Function(function.name, parameters, inner, result)
            calls = (it for it in nodes_of(body) if isinstance(it, tree.Call))
            changes = {
                id(it): tree.Call(smaller, tuple(it.arguments[n] for n in kept))
                for it in calls
                if it.function is function
            }
            dropped = sum(
                isinstance(it, tree.Evaluate) and id(it.value) in changes for it in nodes_of(body)
            )
            if result == function.result or dropped == len(changes):
                yield replaced(body, changes)


def values_in(statement: Statement) -> Iterator[Expression]:
    """The expressions that it reads, outermost first. A loop keeps the form of a range."""
    own = [it for it in analysis.children(statement) if isinstance(it, Expression)]
    if isinstance(statement, tree.For):
        own = [statement.start, *getattr(statement.condition, "arguments", ())[1:]]
    elif isinstance(statement, tree.Assign):
        own = [statement.value, *_indices(statement.target)]
    while own:
        yield (node := own.pop(0))
        if not is_input(node):
            own += [it for it in analysis.children(node) if isinstance(it, Expression)]


def _indices(place: Expression) -> list[Expression]:
    found = []
    while isinstance(place, tree.Index | tree.Member | tree.Swizzle) and not is_input(place):
        found += [place.index] if isinstance(place, tree.Index) else []
        place = place.base
    return found


def simpler_values(node: Expression) -> Iterator[Expression]:
    """Its parts of the same type, nearest first."""
    waiting = [] if is_input(node) else list(analysis.children(node))
    while waiting:
        inner = waiting.pop(0)
        if isinstance(inner, Expression) and inner.type == node.type:
            yield inner
        elif not is_input(inner):
            waiting += analysis.children(inner)


def plain_value(node: Expression) -> Expression | None:
    is_sized = node.type != VOID and getattr(node.type, "length", 1) != 0
    return _plain(node.type) if is_sized else None


def _plain(type: Type) -> Expression:
    if isinstance(type, Scalar | Vector):
        return build.expression(scalar_of(type).kind == "b" or 1, type)
    # Of a vector that is zero by default, naga may make invalid SPIR-V, which no GPU should get.
    has_vector = any(isinstance(it, Vector) for it in types_in(type))
    return tree.Construct(type, tuple(map(_plain, parts_of(type))) if has_vector else ())
