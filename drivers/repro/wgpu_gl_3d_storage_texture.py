"""wgsl.texture.address: textureStore writes the texel that it names.

Expected 7 in both slices of a 3D texture. Seen through OpenGL: only in the first.
"""

import sys

import numpy as np
import wgpu

CODE = """
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var source: texture_storage_3d<r32uint, write>;
@compute @workgroup_size(1)
fn main() {
    textureStore(source, vec3(0, 0, 0), vec4(data[0]));
    textureStore(source, vec3(0, 0, 1), vec4(data[0]));
}
"""

device = wgpu.utils.get_default_device()
stage = {"module": device.create_shader_module(code=CODE), "entry_point": "main"}
pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
data = device.create_buffer_with_data(data=np.uint32([7]), usage="STORAGE|COPY_SRC")
texture = device.create_texture(
    size=(1, 1, 2), dimension="3d", format="r32uint", usage="STORAGE_BINDING|COPY_SRC|COPY_DST"
)
layout = {"bytes_per_row": 256, "rows_per_image": 1}
device.queue.write_texture({"texture": texture}, np.ones(128, np.uint32), layout, (1, 1, 2))
source = texture.create_view()
entries = [{"binding": 0, "resource": data}, {"binding": 1, "resource": source}]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
encoder = device.create_command_encoder()
commands = encoder.begin_compute_pass()
commands.set_pipeline(pipeline)
commands.set_bind_group(0, group)
commands.dispatch_workgroups(1)
commands.end()
device.queue.submit([encoder.finish()])
texels = device.queue.read_texture({"texture": texture}, layout, (1, 1, 2))
seen = np.frombuffer(texels, np.uint32)[::64].tolist()
if seen != [7, 7]:
    sys.exit(f"expected [7, 7], got {seen}")
