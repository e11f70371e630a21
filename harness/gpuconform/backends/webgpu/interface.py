"""The calls, attributes and constants that the `webgpu` fixture has, on every implementation."""

from __future__ import annotations

from collections.abc import Callable


class BufferUsage:
    MAP_READ = 1
    MAP_WRITE = 2
    COPY_SRC = 4
    COPY_DST = 8
    INDEX = 16
    VERTEX = 32
    UNIFORM = 64
    STORAGE = 128
    INDIRECT = 256
    QUERY_RESOLVE = 512


class TextureUsage:
    COPY_SRC = 1
    COPY_DST = 2
    TEXTURE_BINDING = 4
    STORAGE_BINDING = 8
    RENDER_ATTACHMENT = 16
    TRANSIENT_ATTACHMENT = 32


class ShaderStage:
    VERTEX = 1
    FRAGMENT = 2
    COMPUTE = 4


class MapMode:
    READ = 1
    WRITE = 2


#: The one misspelt enum value, feature or limit whose rejection is a refusal, and not a typo.
UNKNOWN = "no-such-name"

ATTRIBUTES = {
    "adapter": ("features", "limits"),
    "device": ("features", "limits", "queue", "lost"),
    "buffer": ("size", "usage", "map_state"),
    "texture": ("width", "height", "depth_or_array_layers", "mip_level_count", "format", "usage"),
}

Signature = Callable[..., str | None]

_DEBUG: dict[str, Signature] = {
    "push_debug_group": lambda group_label: None,
    "pop_debug_group": lambda: None,
    "insert_debug_marker": lambda marker_label: None,
}

#: Each kind of object's methods. Calling one checks the arguments' names, so that a slip in a case
#: is a TypeError before any binding sees it, and gives the kind of object that the call returns.
#: "promise:K" is a promise of a K.
# fmt: off
METHODS: dict[str, dict[str, Signature]] = {
    "gpu": {"request_adapter_sync": lambda: "adapter"},
    "adapter": {
        "request_device_sync": lambda *, required_features=(), required_limits=None: "device",
    },
    "device": {
        "create_buffer": lambda *, size, usage, mapped_at_creation=False, label="": "buffer",
        "create_buffer_with_data": lambda *, data, usage, label="": "buffer",
        "create_texture": lambda *, size, format, usage, mip_level_count=1, sample_count=1,
            dimension="2d", view_formats=(), label="": "texture",
        "create_sampler": lambda *, address_mode_u="", address_mode_v="", address_mode_w="",
            mag_filter="", min_filter="", mipmap_filter="", lod_min_clamp=0, lod_max_clamp=32,
            compare=None, max_anisotropy=1, label="": "sampler",
        "create_bind_group_layout": lambda *, entries, label="": "bind_group_layout",
        "create_bind_group": lambda *, layout, entries, label="": "bind_group",
        "create_pipeline_layout": lambda *, bind_group_layouts, immediate_size=0,
            label="": "pipeline_layout",
        "create_shader_module": lambda *, code, label="": "shader_module",
        "create_compute_pipeline": lambda *, layout, compute, label="": "compute_pipeline",
        "create_compute_pipeline_async": lambda *, layout, compute,
            label="": "promise:compute_pipeline",
        "create_command_encoder": lambda *, label="": "command_encoder",
        "push_error_scope": lambda filter: None,
        "pop_error_scope_sync": lambda: None,
        "collect_uncaptured_errors": lambda: None,
        "take_uncaptured_errors": lambda: None,
        "destroy": lambda: None,
    },
    "queue": {
        "submit": lambda command_buffers: None,
        "write_buffer": lambda buffer, buffer_offset, data, data_offset=0, size=None: None,
        "read_buffer": lambda buffer, buffer_offset=0, size=None: None,
        "write_texture": lambda destination, data, data_layout, size: None,
        "on_submitted_work_done_sync": lambda: None,
    },
    "buffer": {
        "map_sync": lambda mode, offset=0, size=None: None,
        "map_async": lambda mode, offset=0, size=None: "promise:",
        "get_mapped_range": lambda offset=0, size=None: None,
        "read_mapped": lambda buffer_offset=None, size=None, *, copy=True: None,
        "write_mapped": lambda data, buffer_offset=None: None,
        "unmap": lambda: None,
        "destroy": lambda: None,
    },
    "texture": {
        "create_view": lambda *, format=None, dimension=None, usage=0, aspect="all",
            base_mip_level=0, mip_level_count=None, base_array_layer=0, array_layer_count=None,
            swizzle="rgba", label="": "texture_view",
        "destroy": lambda: None,
    },
    "compute_pipeline": {"get_bind_group_layout": lambda index: "bind_group_layout"},
    "command_encoder": {
        "begin_compute_pass": lambda *, label="": "compute_pass",
        "begin_render_pass": lambda *, color_attachments,
            depth_stencil_attachment=None: "render_pass",
        "clear_buffer": lambda buffer, offset=0, size=None: None,
        "copy_buffer_to_buffer": lambda source, source_offset, destination, destination_offset,
            size=None: None,
        "copy_buffer_to_texture": lambda source, destination, copy_size: None,
        "copy_texture_to_buffer": lambda source, destination, copy_size: None,
        "copy_texture_to_texture": lambda source, destination, copy_size: None,
        "finish": lambda *, label="": "command_buffer",
        **_DEBUG,
    },
    "compute_pass": {
        "set_pipeline": lambda pipeline: None,
        "set_bind_group": lambda index, bind_group, dynamic_offsets_data=(),
            dynamic_offsets_data_start=None, dynamic_offsets_data_length=None: None,
        "set_immediates": lambda range_offset, data, data_offset=0, data_size=None: None,
        "dispatch_workgroups": lambda workgroup_count_x, workgroup_count_y=1,
            workgroup_count_z=1: None,
        "dispatch_workgroups_indirect": lambda indirect_buffer, indirect_offset: None,
        "end": lambda: None,
        **_DEBUG,
    },
    "render_pass": {"end": lambda: None},
    "promise:": {"sync_wait": lambda: None},
    "promise:compute_pipeline": {"sync_wait": lambda: "compute_pipeline"},
}
# fmt: on
