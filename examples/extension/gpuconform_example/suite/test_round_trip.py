from gpuconform import assert_same_bytes, nonzero_bytes, sweep


@sweep(size=[4, 256, 65536])
def test_a_copy_holds_the_same_bytes(gpu, size):
    """What is uploaded and copied reads back unchanged."""
    data = nonzero_bytes(size)
    copy = gpu.allocate(size)
    gpu.copy(gpu.upload(data), copy)
    assert_same_bytes(gpu.read(copy), data)
