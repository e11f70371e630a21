"""Which overloads of the table of operations a case of `arithmetic` tries, and in which form."""

import zlib
from functools import partial

from gpuconform import batched, operation_launch
from gpuconform import kernels as k

#: The options of `operation_launch` for each form.
FORMS = {"buffer": {}, "constant": {"constant": True}, "nested": {"nested": True}}


def available(gpu, overloads):
    """Those that the adapter's language has. One that only the device lacks stays, to skip."""
    target = gpu.kernel_target
    return [it for it in overloads if target is None or k.has_spelling(it, target.language)]


def _types(overload):
    return (*overload.arguments, overload.result)


def _rank(overload, salt):
    return zlib.crc32(f"{salt} {overload}".encode())


def shapes(gpu, overloads):
    """The overloads in lists, each of one row and one set of scalars, that differ only in shape."""
    has_long = "long-vectors" in gpu.capabilities
    found = {}
    for it in available(gpu, overloads):
        if has_long or all(max(k.shape_of(type), default=1) <= 4 for type in _types(it)):
            found.setdefault((it.operation, *map(k.scalar_of, _types(it))), []).append(it)
    return list(found.values())


def is_scalar(overload):
    return not any(map(k.shape_of, _types(overload)))


def usual(gpu, overloads, form):
    """For a default run: each operation on each type, in few of its shapes.

    From a buffer, these are the scalar and one other. Each other form has one. A hash chooses, so
    that all shapes occur among the operations, and the same ones in every run.
    """
    chosen = []
    for alike in shapes(gpu, overloads):
        scalars = [it for it in alike if is_scalar(it) and form == "buffer"]
        others = [it for it in alike if it not in scalars]
        chosen += [*scalars, *sorted(others, key=partial(_rank, salt=form))[:1]]
    return chosen


def remaining(gpu, overloads, form):
    """For a thorough run: the shapes that `usual` leaves out."""
    tried = set(usual(gpu, overloads, form))
    return [it for alike in shapes(gpu, overloads) for it in alike if it not in tried]


def checks(gpu, overloads, form, **options):
    """An axis for `sweep`, with a subcase for each overload."""
    launch = partial(operation_launch, gpu, **FORMS[form] | options)
    return batched(gpu, {str(it): partial(launch, it) for it in overloads})


def is_rusticl(gpu):
    """Its time to compile grows far faster than the number of library calls in a program."""
    return "/rusticl" in gpu.adapter.id
