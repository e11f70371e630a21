"""What `repro` and `explore` need of the backend."""

from __future__ import annotations

from gpuconform.backends.vulkan.script import effects
from gpuconform.backends.vulkan.script.c_writer import VulkanCWriter
from gpuconform.backends.vulkan.script.launch import COMPILE, reduced_to_launch
from gpuconform.backends.vulkan.script.launch_writer import LaunchWriter
from gpuconform.backends.vulkan.script.recording import Recording
from gpuconform.backends.vulkan.script.writer import VulkanWriter, adapter_words
from gpuconform.scripting.dialect import Effect, Style, Transfer
from gpuconform.scripting.record.recorder import Recorder
from gpuconform.scripting.shrink.processes import PythonDialect
from gpuconform.scripting.trace import Trace, Unscriptable


class VulkanDialect(PythonDialect):
    writer = VulkanWriter
    c_writer = VulkanCWriter

    def adapter_words(self) -> list[str]:
        return adapter_words(self.target)

    def record(self, recorder: Recorder) -> None:
        Recording(recorder)

    def effects(self, trace: Trace) -> dict[int, Effect]:
        return effects.effects_of(trace)

    def transfers(self, trace: Trace) -> list[Transfer] | None:
        return effects.transfers_of(trace)

    def simplified(self, trace: Trace) -> list[Trace]:
        return list(filter(None, [reduced_to_launch(trace)]))

    def write(self, trace: Trace, style: Style) -> str:
        if not any(step.name == COMPILE for step in trace.steps):
            return super().write(trace, style)
        if style.in_c:
            raise Unscriptable("C is written from the calls as they were recorded")
        return LaunchWriter(trace, style, self.target).text()
