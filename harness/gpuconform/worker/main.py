"""The start of a child process."""

from __future__ import annotations

import json
from pathlib import Path

from gpuconform.model.job import Job
from gpuconform.worker import system
from gpuconform.worker.channel import Channel


def main(job_file: str) -> int:
    job = Job.from_dict(json.loads(Path(job_file).read_bytes()))
    system.die_with_parent(job.supervisor)
    system.crash_quietly()
    channel = Channel(job)
    if job.source is not None:
        from gpuconform.worker.probe import probe

        probe(job, job.source, channel)
    try:
        from gpuconform.worker.session import run_session
    except ModuleNotFoundError as error:
        channel.send("problem", "missing", error.name)
        return 1
    return run_session(job, channel)
