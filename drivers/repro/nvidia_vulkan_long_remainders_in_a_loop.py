"""portable.int.operations: each component of a vector has its own remainder.

Seen on NVIDIA 580.178: 1 % 9223347823076849131 - 1 is -1.
"""

import base64
import ctypes
import sys
import zlib

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64
from ctypes import c_void_p as ptr
from ctypes import pointer

import numpy as np

# #version 450
# #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
# layout(local_size_x = 1, local_size_y = 1, local_size_z = 1) in;
# layout(set = 0, binding = 0, std430) buffer Binding0 { i64vec4 out227[]; };
# layout(set = 0, binding = 1, std430) readonly buffer Binding1 { i64vec4 given1[]; };
# layout(set = 0, binding = 2, std430) readonly buffer Binding2 { uint given3[]; };
# layout(set = 0, binding = 3, std430) readonly buffer Binding3 { uint given2[]; };
# layout(set = 0, binding = 4, std430) readonly buffer Binding4 { i64vec4 given4[]; };
# layout(set = 0, binding = 5, std430) readonly buffer Binding5 { i64vec4 given5[]; };
# void main() {
#     i64vec3 v197 = given1[gl_GlobalInvocationID.x].xyz;
#     uint n224 = 0u;
#     while (n224 < given3[gl_GlobalInvocationID.x]) {
#         n224 = given2[gl_GlobalInvocationID.x];
#         v197 = given4[gl_GlobalInvocationID.x].xyz % given5[gl_GlobalInvocationID.x].xyz -
#             i64vec3(1l);
#     }
#     out227[gl_GlobalInvocationID.x] = i64vec4(v197, 0l);
# }
SHADER = zlib.decompress(
    base64.b64decode(  # SPIR-V, of the above
        """eNptlctSU0EQhodciBAuJ6AIIoEQiWgUErklxACJKKjhJiKKuLDKjQvd6BO49WV8Okutssruk2+gPXVSNTWn/+7pr2emB5KJY
sYle1zWDbp3rvvLuYTrYc7KnHW9ob3TOe4sfPn6YWF5paJxQy4ZxqtvWGLSMqdkfHr/8bPqV2UEoqfCXN04P3ZE1dy9MmZCO+kGZ
E7I2BXfALWMh3b6wi4ya/wQfs2l3wWTW+3Zi9hUWIvybmLPwU6Rq2TYpQi7FMOeN+x52AljW3YlwqoaVjXCqsawlgxrCVbS2JZVi
5xp3bDqEVY9htUwrAaslLEtqxVhtQ2rHWG1Y1jbhrUNK21sy9qPsA4uWOnw+//cKXdEPmvbfOf0w4SMUcmUCOOT4bnq9zWJUd4WP
XVd7Aw1JMM6Uu6KzBmG+vvNPU9JlOZXLU9vZ1k3KPMAo4E9hK3cYfap3DJ2QO3qz+F3cEd4X76uUdaOkH+Ut+jz5cI83Z/Gj+HLY
U9QSz/2FHvMsa85vvO8mznibrOuBFfteTT1l/nOhfUk3AL5Kiaf9n+F+AfEV8mn9hKarquZ89VerrFunZg669bD+XJdy6zTvmyx7
hExbdapvY1Wlj7Tu33OWenvnih6Lh10P5Sxbxjan/swDsl3AEPtowjjxF3+/H29hatMvddzND9WZW2C3nP0wi9R0nC0V/u4xwZ3m
sduSdRY2EvdPtHeaMIdR28JV/viBr0a4GvS95P4DoSU4e/sJMP/j9D6NqSyPvz6nYf3W7zT1KzzT8lbMG9W/UX8RVPfLfbh93AnZ
g930XUP5fAMu30Z4PNx9/H9kFzam4vkV/2PxCzy7grUMWO4yzHcFXTPXaV/A3w+bg2fP481k/dhTN4mur+TDfo7wOfvZBOfv5Mtt
M3InXjW4xjWE3TP2uFNBPg8axefZz1F242wvgtL/c+oR+O+oe2hd0yf7HH3s5z5bKRXCqb+FzH1H6M3+fv9kndwxFt7heaMdorWY
7TXaLqHQ8mke37D+lP8J+acznjXATXofs5Y81cy12T8A2vaack="""
    )
)


def info(sType, pNext=None, **members):  # A structure, in C's order. Any later members are zero.
    members = {"sType": sType, "pNext": pNext, **members, "rest": (u32 * 64)()}
    kinds = {int: u32, bytes: ctypes.c_char_p, type(None): ptr}
    fields = [(name, kinds.get(type(it), type(it))) for name, it in members.items()]
    return pointer(type("info", (ctypes.Structure,), {"_fields_": fields})(*members.values()))


def call(name, *arguments):  # It adds a last argument, for the handle that a command may make.
    result = find(instance, name.encode())(*arguments, pointer(made := ptr()))
    if result < 0 and not name.startswith(("vkCmd", "vkGet", "vkUpdate")):  # these are void
        raise RuntimeError(f"{name} gave {result}")
    return made


def create(noun, sType, **members):
    return call(f"vkCreate{noun}", device, info(sType, flags=0, **members), None)


find = ctypes.CDLL("libvulkan.so.1").vkGetInstanceProcAddr
find.restype, instance = ctypes.CFUNCTYPE(ctypes.c_int), None
app = info(0, name=None, version=0, engine=None, engineVersion=0, apiVersion=0x404000)
instance = call("vkCreateInstance", info(1, flags=0, application=app), None)
call("vkEnumeratePhysicalDevices", instance, count := pointer(u32(64)), adapters := (ptr * 64)())
words, found = sys.argv[1:] or ["NVIDIA H200"], []  # or name another as arguments
for adapter in map(ptr, adapters[: count[0]]):
    call("vkGetPhysicalDeviceProperties", adapter, about := ctypes.create_string_buffer(4096))
    found += [adapter] if all(word.encode() in about[20:276] for word in words) else []
assert found, f"no adapter is named {words}"
features = info(1000059000, off0=(u32 * 40)(), shaderInt64=1)
queues = info(2, flags=0, family=0, count=1, priorities=pointer(ctypes.c_float(1)))
device = call("vkCreateDevice", found[0], info(3, features, flags=0, count=1, queues=queues), None)
bindings = np.uint32([[n, kind, 1, 0x20, 0, 0] for n, kind in enumerate([7, 7, 7, 7, 7, 7])])
sets = pointer(create("DescriptorSetLayout", 32, count=len(bindings), bindings=bindings.tobytes()))
layout = create("PipelineLayout", 30, setCount=1, sets=sets)
module = create("ShaderModule", 16, size=u64(len(SHADER)), code=SHADER)
pipeline = call(
    "vkCreateComputePipelines",
    device,
    None,
    1,
    info(
        29,
        flags=0,
        type=u64(18),
        next=None,
        opts=0,
        stage=0x20,
        module=module,
        name=b"main",
        spec=None,
        layout=layout,
    ),
    None,
)
buffers = [
    np.full(8, 3452816845, np.uint32),
    np.array([1, 0, 1, 0, 4294967295, 4294967295, 0, 0], np.uint32),
    np.array([1], np.uint32),
    np.array([1], np.uint32),
    np.array([1, 0, 1, 0, 4294967295, 2147483647, 0, 0], np.uint32),
    np.array(
        [1247688171, 2147478010, 4294967295, 2147483647, 4294967295, 2147483647, 0, 0], np.uint32
    ),
]
pool = create("DescriptorPool", 33, maxSets=1, count=6, sizes=bindings[:, 1:3].tobytes())
group = call("vkAllocateDescriptorSets", device, info(34, pool=pool, count=1, layouts=sets))
call("vkGetPhysicalDeviceMemoryProperties", found[0], types := (u32 * 256)())
for n, content in enumerate(buffers):
    buffer = create("Buffer", 12, size=u64(content.nbytes), usage=0x30)  # uniform or storage
    call("vkGetBufferMemoryRequirements", device, buffer, needs := (u64 * 3)())
    coherent = next(i for i in range(32) if needs[2] >> i & 1 and types[1 + 2 * i] & 6 == 6)
    memory = call("vkAllocateMemory", device, info(5, size=u64(needs[0]), type=coherent), None)
    call("vkBindBufferMemory", device, buffer, memory, u64(0))
    buffers[n] = call("vkMapMemory", device, memory, u64(0), u64(-1), 0)  # now its address
    ctypes.memmove(buffers[n], content.tobytes(), content.nbytes)
    call(
        "vkUpdateDescriptorSets",
        device,
        1,
        info(
            35,
            set=group,
            binding=n,
            element=0,
            count=1,
            type=int(bindings[n, 1]),
            images=None,
            buffers=bytes((ptr * 3)(buffer, 0, -1)),
        ),
        0,
        None,
    )
pool = create("CommandPool", 39, family=0)
commands = call("vkAllocateCommandBuffers", device, info(40, pool=pool, level=0, count=1))
call("vkBeginCommandBuffer", commands, info(42))
call("vkCmdBindPipeline", commands, 1, pipeline)  # 1 is the bind point for compute
call("vkCmdBindDescriptorSets", commands, 1, layout, 0, 1, pointer(group), 0, None)
call("vkCmdDispatch", commands, 1, 1, 1)
shader_to_host = info(46, srcAccess=0x40, dstAccess=0x2000)  # a write, and then a read
call("vkCmdPipelineBarrier", commands, 0x800, 0x4000, 0, 1, shader_to_host, 0, None, 0, None)
call("vkEndCommandBuffer", commands)
batch = info(4, waitCount=0, waits=None, stages=None, count=1, commands=pointer(commands))
call("vkQueueSubmit", queue := call("vkGetDeviceQueue", device, 0, 0), 1, batch, None)
call("vkQueueWaitIdle", queue)
if (seen := np.frombuffer(ctypes.string_at(buffers[0], 32), np.int64)[:1][0]) != 0:
    sys.exit(f"expected 0, got {seen}, at index 0")
