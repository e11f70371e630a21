"""Several queues, out-of-order queues, wait lists, markers and barriers.

A user event holds back the first command, so one that fails to wait does run too early.
"""

import itertools
import random

import numpy as np

from gpuconform import assert_same_values, observe, rule, sweep
from support.chains import stepped, words
from support.opencl.chains import Chain, advance, assert_held, complete, flush, new_queue
from support.waiting import PATIENCE, in_background, pause

KINDS = ["in-order", "out-of-order"]


@rule("opencl.order.in-order")
@sweep(first=["launch", "copy"], second=["launch", "copy"])
def test_a_held_command_holds_its_in_order_queue(opencl, first, second):
    """The later command has no wait list of its own."""
    chain, gate = Chain(opencl), opencl.user_event()
    earlier = getattr(chain, first)(wait=[gate])
    later = getattr(chain, second)()
    assert_held(opencl, later, opencl.queue)
    opencl.set_status(gate)
    complete(opencl, later)
    assert opencl.status(earlier) == 0, "the earlier command has not completed"
    chain.check()


@rule("opencl.order.wait-list")
@sweep(kind=KINDS, count=[1, 2, 5])
def test_a_chain_passes_from_queue_to_queue(opencl, kind, count):
    """Each launch or copy waits for the event of the one before, and sees what that wrote."""
    queues, chain = [new_queue(opencl, kind) for _ in range(count)], Chain(opencl)
    event = gate = opencl.user_event()
    for step, queue in zip(range(30), itertools.cycle(queues)):
        event = (chain.copy if step % 3 == 1 else chain.launch)(queue=queue, wait=[event])
    assert_held(opencl, event, *queues)
    opencl.set_status(gate)
    complete(opencl, event)
    chain.check()


#: The place of the event that is held back, and the length of its list.
HELD = {"first-of-70": (0, 70), "middle-of-9": (4, 9), "last-of-2": (1, 2), "last-of-70": (69, 70)}


@rule("opencl.order.wait-list", "opencl.order.marker", "opencl.order.barrier")
@sweep(kind=KINDS, command=["launch", "copy", "Marker", "Barrier"], held=HELD)
def test_a_command_joins_many_others(opencl, kind, command, held):
    """It waits for each command of its list, from another queue, whichever ends last."""
    queue, slow, quick = (new_queue(opencl, kind) for _ in range(3))
    chain, gate, (place, count) = Chain(opencl), opencl.user_event(), held
    events = [opencl.fill(opencl.buffer(4), b"\1", queue=quick) for _ in range(count - 1)]
    events.insert(place, chain.launch(queue=slow, wait=[gate]))
    if command in ("Marker", "Barrier"):
        joined = opencl.enqueue(f"{command}WithWaitList", queue=queue, wait=events)
    else:
        joined = getattr(chain, command)(queue=queue, wait=events)
    assert_held(opencl, joined, slow, quick, queue)
    opencl.set_status(gate)
    complete(opencl, joined)
    chain.check()


@rule("opencl.order.wait-list")
@sweep(kind=KINDS, seed=range(3))
def test_a_random_graph_with_only_the_events_that_it_needs(opencl, kind, seed):
    """A launch waits for the last writer of both its buffers, and for its target's readers."""
    chance, queues = random.Random(seed), [new_queue(opencl, kind) for _ in range(3)]
    expected = [words(index) for index in range(6)]
    buffers, gate = [opencl.upload(data) for data in expected], opencl.user_event()
    written, readers = [gate] * 6, [[] for _ in range(6)]
    for number in range(60):
        source, target = chance.sample(range(6), 2)
        wait = list(dict.fromkeys([written[source], written[target], *readers[target]]))
        order = {"queue": chance.choice(queues), "wait": wait}
        written[target] = advance(opencl, buffers[source], buffers[target], number, **order)
        readers[source].append(written[target])
        readers[target], expected[target] = [], stepped(expected[source], number)
    flush(opencl, *queues)
    opencl.set_status(gate)
    for event in written:
        complete(opencl, event)
    for index, buffer in enumerate(buffers):
        assert_same_values(opencl.read(buffer).view("u4"), expected[index], f"buffer {index}")


@rule("opencl.order.marker", "opencl.order.barrier")
@sweep(kind=KINDS, command=["Marker", "Barrier"], held=range(3))
def test_with_no_list_it_waits_for_all_earlier_commands(opencl, kind, command, held):
    """Not only for the latest."""
    queue, gate = new_queue(opencl, kind), opencl.user_event()
    chains = [Chain(opencl, seed) for seed in range(3)]
    for index, chain in enumerate(chains):
        chain.launch(queue=queue, wait=[gate] if index == held else None)
    event = opencl.enqueue(f"{command}WithWaitList", queue=queue)
    assert_held(opencl, event, queue)
    opencl.set_status(gate)
    complete(opencl, event)
    for chain in chains:
        chain.check()


@rule("opencl.order.barrier")
@sweep(kind=KINDS, waits_for=["its-queue", "another-queue"])
def test_a_barrier_holds_back_every_later_command(opencl, kind, waits_for):
    """Not only the next."""
    queue, other, gate = new_queue(opencl, kind), new_queue(opencl), opencl.user_event()
    chains, is_own = [Chain(opencl, seed) for seed in range(3)], waits_for == "its-queue"
    earlier = [chain.launch(queue=queue if is_own else other, wait=[gate]) for chain in chains]
    opencl.enqueue("BarrierWithWaitList", queue=queue, wait=None if is_own else earlier)
    later = [chain.launch(queue=queue) for chain in chains]
    for event in later:
        assert_held(opencl, event, other, queue)
    opencl.set_status(gate)
    for chain, event in zip(chains, later, strict=True):
        complete(opencl, event)
        chain.check()


@rule("opencl.order.host-waits")
@sweep(kind=KINDS, call=["finish", "flush-then-finish", "wait", "read", "map"])
def test_the_host_waits_until_the_work_is_done(opencl, kind, call):
    """The call returns only once another thread has let the launch go."""
    queue, gate = new_queue(opencl, kind), opencl.user_event()
    chain, bystander = Chain(opencl), Chain(opencl, 1)
    before = bystander.launch(queue=queue)
    event = chain.launch(queue=queue, wait=[gate])
    after = bystander.launch(queue=queue, wait=[before])
    order = {"queue": queue, "wait": None if kind == "in-order" else [event]}
    outcome = in_background(
        {
            "finish": lambda: opencl.finish(queue),
            "flush-then-finish": lambda: flush(opencl, queue) or opencl.finish(queue),
            "wait": lambda: opencl.wait([before, event, after]),
            "read": lambda: opencl.read(chain.latest, **order),
            "map": lambda: opencl.peek(opencl.map(chain.latest, "READ", **order)),
        }[call]
    )
    pause()
    was_early = outcome.done()
    opencl.set_status(gate)
    seen = outcome.result(PATIENCE)
    assert not was_early, "the call returned while the launch was held back"
    assert opencl.status(event) == 0, "the call returned, and the launch has not completed"
    if seen is not None:
        assert_same_values(seen.view("u4"), chain.expected)


@rule("opencl.order.wait-list")
@sweep(kind=KINDS)
def test_transfers_that_do_not_block_take_their_turn(opencl, kind):
    """A write, a launch and a read, each in a queue of its own."""
    queues, gate = [new_queue(opencl, kind) for _ in range(3)], opencl.user_event()
    source, target, seen = opencl.upload(words(1)), opencl.upload(words(2)), words(3).copy()
    event = opencl.write(source, words(4), blocking=False, queue=queues[0], wait=[gate])
    event = advance(opencl, source, target, 7, queue=queues[1], wait=[event])
    reading = (target, False, 0, seen.nbytes, seen.view(np.uint8))
    event = opencl.enqueue("ReadBuffer", *reading, queue=queues[2], wait=[event])
    assert_held(opencl, event, *queues)
    opencl.set_status(gate)
    complete(opencl, event)
    assert_same_values(seen, stepped(words(4), 7))


@rule("opencl.order.flush")
@sweep(how=["flush", "release"])
def test_work_runs_with_no_wait_on_its_queue(opencl, how):
    """Releasing a queue flushes it too."""
    queue, chain = new_queue(opencl), Chain(opencl)
    events = [chain.launch(queue=queue) for _ in range(5)]
    if how == "flush":
        flush(opencl, queue)
    else:
        opencl.release(queue)
    complete(opencl, events[-1])
    chain.check()


@rule("opencl.order.overtaking")
def test_whether_an_out_of_order_queue_overtakes(opencl):
    """Records whether a free command passes one that is held back, which it need not."""
    queue, gate = new_queue(opencl, "out-of-order"), opencl.user_event()
    opencl.fill(opencl.buffer(4), b"\1", queue=queue, wait=[gate])
    free = opencl.fill(opencl.buffer(4), b"\1", queue=queue)
    flush(opencl, queue)
    for _ in range(50):
        if opencl.status(free) > 0:
            pause()
    observe("opencl.order.overtaking", "overtakes" if opencl.status(free) == 0 else "waits")
