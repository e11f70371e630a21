"""How a kernel's parameters reach it, on CUDA and HIP."""

import numpy as np

from gpuconform import assert_same_bytes, expect_refusal, nonzero_bytes, only_on, rule, sweep
from support.cuda import GUARD, stall

#: The size and alignment of each type.
TYPES = {
    "char": (1, 1),
    "short": (2, 2),
    "int": (4, 4),
    "float": (4, 4),
    "long long": (8, 8),
    "double": (8, 8),
    "Bytes3": (3, 1),
    "Words3": (12, 4),
    "Aligned16": (16, 16),
    "Words1022": (4088, 4),
}

#: What follows each kernel's first parameter, a pointer. The last two fill all 4 KiB.
SIGNATURES = {
    "widening": ["char", "short", "int", "long long"],
    "narrowing": ["double", "float", "short", "char"],
    "padded": ["char", "double", "char", "short", "char", "float", "char"],
    "structs": ["Bytes3", "Words3", "char", "Aligned16", "Bytes3", "short"],
    "many_bytes": ["char"] * 65,
    "many_words": ["long long"] * 511,
    "one_large": ["Words1022"],
}

PRELUDE = r"""
struct Bytes3 { unsigned char bytes[3]; };
struct Words3 { unsigned words[3]; };
struct alignas(16) Aligned16 { unsigned words[4]; };
struct Words1022 { unsigned words[1022]; };

template <class T> __device__ __noinline__ unsigned char* put(unsigned char* out, T value) {
    for (unsigned i = 0; i < sizeof(T); i++) *out++ = ((const unsigned char*)&value)[i];
    return out;
}
"""


def kernel_source(name, types):
    parameters = "".join(f", {kind} p{number}" for number, kind in enumerate(types))
    body = "".join(f" out = put(out, p{number});" for number in range(len(types)))
    return f'extern "C" __global__ void {name}(unsigned char* out{parameters}) {{{body} }}\n'


KERNELS = PRELUDE + "".join(kernel_source(*signature) for signature in SIGNATURES.items())


def values_for(signature, seed=0):
    sizes = [TYPES[kind][0] for kind in SIGNATURES[signature]]
    return np.split(nonzero_bytes(sum(sizes), seed), np.cumsum(sizes)[:-1])


def pack(out, signature, values):
    """Each parameter at its natural alignment, with padding that is not zero."""
    data = bytearray(np.uint64(out).tobytes())
    for kind, value in zip(SIGNATURES[signature], values, strict=True):
        data += b"\xee" * (-len(data) % TYPES[kind][1]) + value.tobytes()
    return np.frombuffer(data, np.uint8)


def check_parameters(device, signature, form):
    """Queue three launches behind a stall, wiping each one's host memory once it is queued."""
    kernel, stream, launches = device.kernel(KERNELS, signature), device.create_stream(), []
    for seed in range(3):
        values = values_for(signature, seed)
        expected = np.concatenate([*values, np.zeros(GUARD, np.uint8)])
        launches.append((device.upload(np.zeros_like(expected)), values, expected))
    stall(device, stream)
    for out, values, _ in launches:
        if form == "packed":
            values = [pack(out, signature, values)]
            device.launch(kernel, packed=values[0], stream=stream)
            # The pointer stays, so that a late copy gives wrong bytes and no fault.
            values[0][8:] = 0
        else:
            device.launch(kernel, parameters=[out, *values], stream=stream)
            for value in values:
                value[:] = 0
    device.synchronize(stream)
    for number, (out, _, expected) in enumerate(launches):
        assert_same_bytes(device.read(out, expected.size), expected, f"launch {number}")


@only_on("cuda", "hip")
@rule("cuda.args.copied", "hip.args.copied")
@sweep(signature=list(SIGNATURES))
def test_parameters_are_copied_at_the_launch(gpu, signature):
    """Each parameter arrives whole from its own place in host memory."""
    check_parameters(gpu.native, signature, "separate")


@only_on("cuda", "hip")
@rule("cuda.args.copied", "hip.args.packed")
@sweep(signature=list(SIGNATURES))
def test_packed_parameters_are_read_at_their_alignment(gpu, signature):
    """Parameters in one buffer arrive whole, and the padding between them does not."""
    check_parameters(gpu.native, signature, "packed")


@rule("cuda.args.both")
def test_both_forms_at_once_are_refused(cuda):
    """Either form alone is accepted. Together they are refused, even when they agree."""
    kernel, values = cuda.kernel(KERNELS, "widening"), values_for("widening")
    out = cuda.allocate(GUARD)
    parameters, packed = [out, *values], pack(out, "widening", values)
    cuda.launch(kernel, parameters=parameters)
    cuda.launch(kernel, packed=packed)
    with expect_refusal("CUDA_ERROR_INVALID_VALUE"):
        cuda.launch(kernel, parameters=parameters, packed=packed)
