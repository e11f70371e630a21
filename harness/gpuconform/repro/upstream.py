"""A bug report in Markdown, to paste into a driver's tracker. Nothing here sends it."""

from __future__ import annotations

import platform
import re
from collections.abc import Iterator

from gpuconform.backends.registry import all_backends
from gpuconform.model.records import KnownIssue
from gpuconform.model.redaction import own_redactor
from gpuconform.protocol.device import Target
from gpuconform.protocol.endings import describe_exit, last_words
from gpuconform.protocol.script_tasks import Answer
from gpuconform.report.markdown import as_code, as_text, table_head, table_row
from gpuconform.report.text import printable
from gpuconform.repro.head import driver_line, failure_line
from gpuconform.repro.making import Made, Request, run_elsewhere
from gpuconform.runner import Session


def bug_report(request: Request, made: Made, issues: list[KnownIssue], known: list[str]) -> str:
    """`known` is what is already known of the failure, a paragraph for each defect."""
    assert made.path is not None and made.part is not None
    target, name = request.target, made.path.name
    title = (
        issues[0].why if issues and issues[0].why else made.answer.seen or failure_line(made.part)
    )
    is_page = request.suffix == ".html"
    system = f"{platform.system()} {platform.release()}, {platform.machine()}"
    rows = [(target, outcome(made.answer)), *_on_other_adapters(request, made)]
    how = (
        "Open the page in a browser with WebGPU."
        if is_page
        else f"Save it as {as_code(name)}, and compile it as its first line says."
        if request.suffix == ".c"
        else (
            f"Save it as {as_code(name)}, and run it with Python, numpy and "
            f"{all_backends()[target.backend].requirements[0]}. It exits 0 on a sound driver."
        )
    )
    lines = [
        f"# {as_text(target.id)}: {as_text(title, 160)}",
        "",
        *(f"- **Rule** {as_text(rule, 700)}" for rule in made.rules),
        f"- **Driver** {as_text(driver_line(target))}",
        f"- **System** {as_text(system)}",
        f"- **Seen** {as_code(failure_line(made.part))}",
        *(f"- **Known** {as_text(text, 2000)}" for text in known),
        "",
        "## To reproduce",
        "",
        how,
        "",
        *_fenced(made.text.decode(), {".html": "html", ".c": "c"}.get(request.suffix, "python")),
        "",
        "Its output here:",
        "",
        *_fenced(printable(last_words(made.answer.output)) or outcome(made.answer), "text"),
        "",
        "## The same script on each adapter of this machine",
        "",
        *table_head("adapter", "driver", "result"),
        *(
            table_row([as_code(other.id), as_text(other.device.driver_version), as_text(result)])
            for other, result in rows
        ),
        "",
        "Sizes and limits in the script are those of the first adapter.",
    ]
    return own_redactor().text("\n".join(lines)) + "\n"


def _on_other_adapters(request: Request, made: Made) -> Iterator[tuple[Target, str]]:
    settings, backends = request.settings, all_backends()
    dialect = backends[request.target.backend].dialect
    alike = [name for name, backend in backends.items() if backend.dialect == dialect]
    with Session(settings) as session:
        script = session.new_path(request.suffix.lstrip("."))
        script.write_bytes(made.text)
        for other in (finding.target for finding in session.discover(backends=alike)):
            # A script tells twin cards apart only where it was made for one of them.
            if other is None or other.id == request.target.id or "~" in other.id:
                continue
            # What was safe to do to one adapter may hang, fault or fill a real GPU.
            if (
                other.is_cpu
                or (settings.hazardous and settings.exhaust)
                or not made.answer.is_risky
            ):
                request.say(f"Running it on {other.id}")
                yield other, outcome(run_elsewhere(session, script, other))
            else:
                yield other, "not run: it could hang, fault or fill a real GPU"


def outcome(answer: Answer) -> str:
    if answer.returncode == 0:
        return "holds"
    if answer.seen:
        return f"fails: {answer.seen}"
    if answer.returncode is None or "Timeout (" in answer.output:
        return "hangs"
    if answer.returncode in (1, 125) and (last := answer.output.strip().rpartition("\n")[2]):
        return f"ends with an error: {last}"
    return describe_exit(answer.returncode)


def _fenced(text: str, language: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return [fence + language, text.rstrip("\n"), fence]
