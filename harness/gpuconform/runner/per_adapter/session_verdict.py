"""Gets a suite's own verdict on its session, where deaths or isolation have split it up."""

from __future__ import annotations

from dataclasses import replace

from gpuconform.model.records import Result
from gpuconform.protocol.job import Order, Step
from gpuconform.runner.events import Ran
from gpuconform.runner.per_adapter.workers import Workers

#: Each try withholds the case that the one before it died in.
_TRIES = 3
_MOST_PARTS_REPEATED = 3


def seek_verdict(workers: Workers, cases: list[str]) -> None:
    """Repeat the suite in one session, since a gate on totals misjudges a part of it."""
    log = workers.log
    withheld = [case for case in cases if not (own := log.latest(case)) or _ends_its_worker(own)]
    # The isolated ones go last, so that what they leave behind harms no other.
    steps = [*map(Step, sorted(cases, key=workers.isolated.__contains__))]
    order = Order(steps=steps, replay=True, clean_exit=True, for_verdict=True)
    for _ in range(_TRIES):
        results = [
            event.result
            for event in workers.run(replace(order, withheld=withheld))
            if isinstance(event, Ran)
        ]
        if not (died := [result.case for result in results if _ends_its_worker(result)]):
            break
        withheld += died
    if not log.has_verdict:
        why = "no session of the whole suite reached its end, so the suite has not judged it"
        log.run_log.note(why, log.column)
        return
    held, log.partial_verdicts = [*filter(all, log.partial_verdicts.items())], {}
    for reasons, part in held[:_MOST_PARTS_REPEATED]:
        # If the same part is let through this time, the rerun was lucky and overrules nothing.
        list(workers.run(replace(order, steps=part)))
        again, log.partial_verdicts = log.partial_verdicts, {}
        for reason in reasons if () in again else ():
            log.session_failed(reason)


def _ends_its_worker(result: Result) -> bool:
    return result.status.is_death or any(part.status.is_death for part in result.subcases)
