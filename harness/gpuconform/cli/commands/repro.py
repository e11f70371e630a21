"""Turn a result that went wrong into a short script that needs no gpuconform, and run it.

For a test of your own, or a poisoning, the script holds the shortest pytest command.
Whatever follows `--` gives a secret of the run again.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import msgspec

from gpuconform.backends.registry import all_backends
from gpuconform.catalog.locate import data_folder
from gpuconform.cli import options as shared
from gpuconform.cli.signals import ended_by_sigterm
from gpuconform.model.exits import CommandError, Exit
from gpuconform.model.records import KnownIssue, Result
from gpuconform.protocol.job import OUTSIDE_SUBCASES
from gpuconform.protocol.status import Status
from gpuconform.report.files import write_atomically
from gpuconform.report.progress import say
from gpuconform.report.text import one_line, plural
from gpuconform.repro import choosing
from gpuconform.repro.commands import patience, shortest_command
from gpuconform.repro.known import broken_rules, what_is_known
from gpuconform.repro.making import SHRINKING_SECONDS, Made, Request, is_c, make_script
from gpuconform.repro.upstream import bug_report, outcome
from gpuconform.results.folder import RUN_FILES
from gpuconform.results.journal import JOURNAL_NAME
from gpuconform.results.ownership import Output, refuse_foreign
from gpuconform.results.run import Run, load_run
from gpuconform.results.verdicts import explains
from gpuconform.runner import Settings, command_line

_RISKS = ("--gpu-haz", "--gpu-exh")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(suite_args=[])
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="the run's folder")
    add("case", metavar="CASE", type=shared.word, help="a case that went wrong in it")
    add("--adapter", metavar="ID", type=shared.word, help="needed if it went wrong on several")
    add("--env", metavar="NAME", help="needed if it went wrong on several systems")
    add("--subcase", metavar="ID", type=shared.word, help="default: the first new failure")
    add(
        "--out",
        metavar="FILE",
        type=shared.word,
        required=True,
        help="the script to write; in C if it ends in .c",
    )
    add("--report", metavar="FILE", type=shared.word, help="also write a bug report, in Markdown")
    add(
        "--shrink-time",
        type=shared.seconds,
        default=SHRINKING_SECONDS,
        metavar="SECONDS",
        help="bounds shrinking (default: %(default)g)",
    )
    add("--timeout", type=shared.seconds, metavar="SECONDS", help="default: the run's")
    shared.add_python(parser)
    shared.add_drivers(parser)
    add("--hazardous", action="store_true", help="risk hanging a real GPU")
    add("--exhaust", action="store_true", help="fill a real GPU's memory")


def main(options: argparse.Namespace) -> int:
    run = load_run(options.folder)
    result = choosing.chosen_result(run, options.case, options.adapter, options.env)
    backend = all_backends().get(result.adapter.partition("/")[0])
    if is_c(options.out) and not (backend and backend.writes_c):
        able = " and ".join(name for name, it in all_backends().items() if it.writes_c)
        raise CommandError(f"C can be written for {able}, and not for {result.adapter}")
    _check_outputs(run, options.out, options.report)
    settings = choosing.settings_of(run, result, options.suite_args)
    # A journal may come from anyone, so it cannot give leave to put this machine's GPU at risk.
    settings.hazardous, settings.exhaust = options.hazardous, options.exhaust
    settings.suite_args = [word for word in settings.suite_args if not word.startswith(_RISKS)]
    python = [settings.python] if settings.python and not options.python else []
    given = shared.absolute_drivers(options.drivers)
    labels = {driver.partition("=")[0] for driver in given}
    builds = [d for d in settings.drivers_of(result.adapter) if d.partition("=")[0] not in labels]
    settings.drivers = [*builds, *given]
    wrapper = [settings.wrapper] if settings.wrapper else []
    if stored := [*builds, *settings.variables, *wrapper, *python, *settings.suite_args]:
        say(f"As the run did, this uses: {one_line(command_line(stored), 1000)}")
    settings.timeout = options.timeout or settings.timeout
    settings.python = shared.find_python(options.python or settings.python)
    if settings.cwd and not os.path.isdir(settings.cwd):
        if not settings.builtin:
            raise CommandError(f"the run started in {settings.cwd}, which is gone")
        settings.cwd = None
    with ended_by_sigterm():
        target = choosing.find_target(result.adapter, settings)
        if (was := run.adapters[result.column].driver_version) != target.device.driver_version:
            say(f"The run had driver {was}, and this is {target.device.driver_version}.")
        alone = not (result.culprits or result.victims or settings.wrapper) and "::" in result.case
        if not (settings.builtin and alone):
            return _give_command(run, result, settings, options)
        part = choosing.chosen_part(result, options.subcase)
        if part.facts and part.facts.layer:  # a script would make the call, and see nothing wrong
            return _give_command(run, result, settings, options)
        issues = [issue for issue in result.known if explains(issue, part)]
        attempts = [attempt.status for attempt in result.attempts if attempt.status.went_wrong]
        here = msgspec.structs.replace(
            run.adapters[result.column], driver_version=target.device.driver_version
        )
        request = Request(
            target=target,
            case=result.case,
            out=Path(options.out),
            settings=settings,
            expected_status=attempts[0]
            if part.status is Status.FLAKY and attempts
            else part.status,
            subcase=None if part.id in ("", OUTSIDE_SUBCASES) else part.id,
            rules=broken_rules(result, part, here),
            seconds=options.shrink_time,
            say=lambda text: say(f"{text} ..."),
        )
        at = f", at {part.id}," if part.id else ""
        say(one_line(f"{result.case}{at} on {target.id}", 500))
        known = what_is_known(result, part, here)
        for text in known:
            say(one_line(text, 2000))
        made = make_script(request)
        if not made.came_again and result.status.is_death and result.confirmed:
            say("It held while it was recorded. The death may come only as its process exits.")
        elif not made.came_again:
            raise CommandError(f"it does not reproduce: {made.note}", Exit.NEW_RESULTS)
        elif not made.reproduced:
            _say_why_not(made, issues)
        if not made.reproduced and is_c(options.out):
            raise CommandError("nothing was written; --out FILE.py may do", Exit.INCOMPLETE)
        if not made.reproduced:
            return _give_command(run, result, settings, options) or Exit.INCOMPLETE
        _describe(made)
        if options.report:
            write_atomically(
                Path(options.report), [bug_report(request, made, issues, known).encode()]
            )
            say(f"{options.report}: a report to paste. Nothing has been sent.")
    return Exit.OK


def _check_outputs(run: Run, script: str, report: str | None) -> None:
    if report and Path(script).resolve() == Path(report).resolve():
        raise CommandError("--out and --report name the same file")
    for file, kind in ((script, Output.REPRODUCER), (report, Output.BUG_REPORT)):
        if file:
            path = Path(file).resolve()
            if path.parent == run.folder.resolve() and path.name in (JOURNAL_NAME, *RUN_FILES):
                raise CommandError(f"{path} is a part of the run")
            refuse_foreign(Path(file), kind)
            path.parent.mkdir(parents=True, exist_ok=True)


def _describe(made: Made) -> None:
    answer = made.answer
    calls = f"{answer.kept_calls} of the case's {plural(answer.recorded_calls, 'call')}"
    say(f"{made.path}: {plural(made.lines, 'line')}, with {calls}.")
    when = "" if answer.runs == 1 else f", but only at try {answer.runs}"
    say(f"It was run, and failed as the case did{when}: {one_line(answer.seen or outcome(answer))}")
    if answer.knows_only_the_symptom:
        say("It looks for the wrong result that was seen, and would not notice another.")
    if answer.out_of_time:
        say("Shrinking was cut short. With more --shrink-time it may get smaller.")


def _say_why_not(made: Made, issues: list[KnownIssue]) -> None:
    say(f"No standalone script could be made: {one_line(made.note, 500)}")
    for issue in issues:
        if issue.repro and (path := data_folder("drivers") / issue.repro).is_file():
            say(f"This known issue comes with one: {path}")


def _give_command(run: Run, result: Result, settings: Settings, options: argparse.Namespace) -> int:
    if is_c(options.out):
        raise CommandError("this failure gets a command, and no C; give --out FILE.py")
    victim = run.results[result.column].get(result.victims[0], result) if result.victims else result
    cases = list(dict.fromkeys([*victim.culprits, result.case, *result.victims[:1]]))
    if options.subcase:
        say("A command runs every subcase, so --subcase is not used.")
    command = shortest_command(result, cases, settings)
    if command is None:
        raise CommandError(
            "it does not reproduce, run alone in pytest or in gpuconform", Exit.NEW_RESULTS
        )
    where = f", in {command.folder}" if command.folder not in (None, os.getcwd()) else ""
    say(f"The shortest command{where}:\n  {command}")
    head = [f"{result.status}: {result.message}", str(command)]
    is_python = options.out.lower().endswith(".py")
    text = command.as_script(head, patience(cases, settings)) if is_python else f"{command}\n"
    write_atomically(Path(options.out), [text.encode(errors="backslashreplace")])
    say(f"It was run, and went wrong. {options.out} {'runs' if is_python else 'holds'} it.")
    if options.report:
        say("No report was written, since a report is about a standalone script.")
    return Exit.OK
