"""`--host`: a whole supervisor on each machine, and their journals gathered into one."""

from __future__ import annotations

import contextlib
import itertools
import queue
import re
import shlex
import sys
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import execnet
import msgspec
from msgspec.structs import replace

from gpuconform.catalog.tomlfile import read_toml
from gpuconform.model.exits import CommandError, Exit
from gpuconform.model.records import End, Note, Result, RunRecord
from gpuconform.results.exit_status import exit_status
from gpuconform.results.journal import decode_record
from gpuconform.runner.log import RunLog
from gpuconform.runner.remote import agent
from gpuconform.runner.settings import Settings

_SHORTEST_SILENCE = 15.0
#: The ssh options that take a value.
_VALUE_OPTION = re.compile(r"-[BbcDEeFIiJLlmOoPpQRSWw]")

#: From a host: more of its journal, its exit status with its last words, or why it is gone.
_News = bytes | tuple[int, str] | str


@dataclass
class Host:
    #: ssh's arguments, then any of execnet's `//python=...//chdir=...`.
    spec: str
    env: str
    heard_at: float
    partial_line: bytes = b""
    status: int | None = None
    ended: bool = False


def gather(hosts: list[Host], log: RunLog) -> Exit:
    """Run on each host, and add its records to the log as they arrive."""
    inbox: queue.Queue[tuple[Host, _News]] = queue.Queue()
    group = execnet.Group()
    for host in hosts:
        arguments = (group, host, log.settings, inbox)
        threading.Thread(target=_listen, args=arguments, daemon=True).start()
    try:
        _follow(hosts, inbox, log)
    finally:
        group.terminate(timeout=2)
    for host in hosts:
        if not host.ended:
            log.stopped = True
            _end(host, "the run was interrupted", log)
    statuses = {host.status for host in hosts}
    if statuses == {Exit.BAD_INPUT}:
        raise CommandError(log.run.notes[-1].message)
    if Exit.INTERNAL_ERROR in statuses:
        return Exit.INTERNAL_ERROR
    return exit_status(log.run, strict=log.settings.strict, empty_shard=statuses == {Exit.OK})


def name_hosts(specs: Sequence[str], env: str) -> list[Host]:
    """Each is its own env, named without its user, since a journal gets published."""
    hosts, seen = [], Counter[str]()
    for spec in specs:
        words = spec.removeprefix("ssh=").partition("//")[0].split()
        values = dict(itertools.pairwise(words))
        names = [
            word
            for before, word in itertools.pairwise(["", *words])
            if not word.startswith("-") and not _VALUE_OPTION.fullmatch(before)
        ]
        if len(names) != 1:
            raise CommandError(f"--host {spec!r} does not name one host")
        name = names[0].rpartition("@")[2] + (f":{values['-p']}" if "-p" in values else "")
        seen[name] += 1
        name += f"~{seen[name]}" if seen[name] > 1 else ""
        hosts.append(Host(spec, f"{env}/{name}" if env else name, time.monotonic()))
    return hosts


def public_header(header: RunRecord, hosts: list[Host]) -> RunRecord:
    """With no login in it, and nothing to resume by."""
    names = {prefix + host.spec: prefix + host.env for host in hosts for prefix in ("", "--host=")}
    args = [_without_logins(names.get(word, word), hosts) for word in header.args]
    return replace(header, settings={}, args=args)


def _without_logins(text: str, hosts: Sequence[Host]) -> str:
    """Also in a path on that host, such as that of `--python`."""
    for host in hosts:
        for login in re.findall(r"([\w.-]+)@", host.spec) + re.findall(r"-l ?(\S+)", host.spec):
            name = re.escape(login)
            text = re.sub(rf"/(?:home|Users)/{name}(?![\w.-])", "~", text)
            text = re.sub(rf"(?<![\w.-]){name}@", "", text)
    return text


def _listen(
    group: execnet.Group, host: Host, settings: Settings, inbox: queue.Queue[tuple[Host, _News]]
) -> None:
    spec = f"ssh=-o BatchMode=yes {host.spec.removeprefix('ssh=')}"
    if "//python=" not in spec:
        spec += f"//python={shlex.quote(settings.python or 'python3')}"
    channel = None
    try:
        channel = group.makegateway(spec).remote_exec(agent)
        channel.send(
            {
                "arguments": replace(settings, env=host.env, expect=[], python=None).arguments(),
                "expect": [read_toml(Path(file)).text for file in settings.expect],
                "cwd": None if "//chdir=" in spec else settings.cwd,
                "same_python": None if settings.python else sys.executable,
            }
        )
        for news in channel:
            inbox.put((host, news))
        inbox.put((host, "the connection dropped"))
    except Exception as error:
        cause = "ssh could not reach it" if isinstance(error, execnet.HostNotFound) else repr(error)
        if channel is None and isinstance(error, BrokenPipeError):  # ssh ended before it was read
            cause = "ssh could not reach it, or start Python there"
        inbox.put((host, f"the connection failed: {cause}"))


def _follow(hosts: list[Host], inbox: queue.Queue[tuple[Host, _News]], log: RunLog) -> None:
    silence = max(log.settings.timeout, _SHORTEST_SILENCE)
    while not log.stop.is_set() and not all(host.ended for host in hosts):
        with contextlib.suppress(queue.Empty):
            host, news = inbox.get(timeout=0.1)
            host.heard_at = time.monotonic()
            if not host.ended:
                _take(host, news, log)
        for host in hosts:
            if not host.ended and inbox.empty() and time.monotonic() > host.heard_at + silence:
                _end(host, f"it has been silent for {silence:g} s", log)


def _take(host: Host, news: _News, log: RunLog) -> None:
    if isinstance(news, str):
        _end(host, news, log)
    elif isinstance(news, tuple):
        host.status, words = news
        explained = any(note.incomplete and note.env == host.env for note in log.run.notes)
        if host.status in (Exit.OK, Exit.NEW_RESULTS) or (explained and not words):
            host.ended = True
        else:
            cause = " ".join(words.removeprefix("gpuconform: ").split()) or "nothing was tested"
            _end(host, f"exit {host.status}: {cause}", log)
    else:
        *lines, host.partial_line = (host.partial_line + news).split(b"\n")
        try:
            records = [record for record in map(decode_record, lines) if record is not None]
        except msgspec.DecodeError as error:
            _end(host, f"its journal cannot be read: {error}", log)
            return
        for record in records:
            if isinstance(record, Result):
                record.rerun = record.rerun and f"{record.rerun}  # on {host.env}"
            elif isinstance(record, Note) and not record.adapter:
                record.message = f"{host.env}: {record.message}"
        log.add(*(record for record in records if not isinstance(record, End)))


def _end(host: Host, why: str, log: RunLog) -> None:
    host.ended, why = True, _without_logins(why, [host])
    for column in list(log.run.results):
        if host.env in (column.env, column.env.rpartition("+")[0]):
            log.close_column(column, why)
    log.add(Note(message=f"{host.env}: {why}", env=host.env, incomplete=True))
