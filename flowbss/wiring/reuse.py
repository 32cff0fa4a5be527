"""Which blocks of a plan need not run again, as nothing that they depend on has changed.

A block's key names the very runs of the blocks that fed it. So once a block runs again, for
whatever reason, so does everything after it, and values from different runs never meet.
"""

import os
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from flowbss.authoring.context import Context
from flowbss.authoring.registry import is_ours
from flowbss.authoring.run import Run
from flowbss.wiring.cache import Cache, Receipt, Snapshot
from flowbss.wiring.fingerprints import file_state, fingerprint
from flowbss.wiring.plan import Key, Plan, Task, outlets_of


class Reuse:
    """One run's use of a `cache`. The values in `wanted` must be at hand when the run ends."""

    def __init__(
        self, cache: Cache, plan: Plan, run: Run, inputs: Mapping[str, Any], wanted: Collection[Key]
    ) -> None:
        self._cache, self._run = cache, run
        self._inputs = {name: fingerprint(value) for name, value in inputs.items()}
        kinds = {type(task.block) for task in plan.tasks}
        self._versions = {kind: self._version(kind) for kind in kinds if not is_ours(kind)}
        self._own_keys = {task.name: self._own_key(task) for task in plan.tasks}
        self._receipts: dict[str, Receipt] = {}
        self._snapshots: dict[Key, Snapshot] = {}
        again: set[str] = set()
        while True:
            self._look_up(plan, again)
            if not (dropped := self._dropped(plan, wanted)):
                break
            again |= dropped

    def holds(self, task: Task) -> bool:
        return task.name in self._receipts

    def replay(self, task: Task) -> dict[str, Any]:
        """Repeat the block's warnings and notes, and return the outputs that are still held."""
        receipt, context = self._receipts[task.name], Context(task.name, self._run)
        for method, argument in receipt.calls:
            method(context, argument)
        if receipt.seconds:  # a block on a branch that was not taken has none
            self._run.reused.append(task.name)
            self._run.seconds[task.name] = receipt.seconds
        self._cache.keep_receipt(self._key(task), receipt)
        held = (port for port in task.block.ports().outputs if (task.name, port) in self._snapshots)
        return {port: self._snapshots[task.name, port].restored() for port in held}

    def record(self, task: Task, outputs: Mapping[str, Any]) -> None:
        """Keep what a block has just given."""
        name, log = task.name, self._run.logs[task.name]
        files = {path: file_state(path) for method, path in log.calls if method in _READING}
        self._receipts[name] = receipt = Receipt(log.calls, files, self._run.seconds.get(name, 0))
        if task.block.side_effects or log.writes or not outputs:
            return
        self._cache.keep_receipt(self._key(task), receipt)
        for port, value in outputs.items():
            if port not in log.unwanted:
                with suppress(Exception):  # a value that cannot be copied is made anew each time
                    self._snapshots[name, port] = Snapshot(value)

    def used(self, key: Key, again: bool) -> None:
        """A value was made or read, which puts it last in line to be dropped."""
        if snapshot := self._snapshots.get(key) if again else self._snapshots.pop(key, None):
            self._cache.keep_value(self._receipts[key[0]], key[1], snapshot)

    def finish(self) -> None:
        """What blocks did to their own variables, such as filling a table, is no change of code."""
        for kind, version in self._versions.items():
            self._cache.code[kind] = (fingerprint(kind), version)

    def _version(self, kind: type) -> object:
        """The same object for as long as a user's block, and all that it names, is unchanged."""
        known, version = self._cache.code.get(kind, (None, None))
        if known != (now := fingerprint(kind)):
            self._cache.code[kind] = (now, version := object())
        return version

    def _own_key(self, task: Task) -> Hashable:
        block, run = task.block, self._run
        named = [text for text in _texts(block.model_dump()) if os.path.isfile(text)]
        return (
            (task.name, run.seed, run.device, run.threads),  # the name seeds its random numbers
            self._versions.get(type(block), type(block)),
            block.model_dump_json(),
            tuple(map(file_state, named)),  # for a block that opens them without its context
        )

    def _key(self, task: Task) -> Hashable:
        feeders = tuple(
            (port, output, self._receipts.get(name) if name else self._inputs[output])
            for port, feed in task.feeds.items()
            for name, output, _ in outlets_of({port: feed})
        )
        return self._own_keys[task.name], feeders

    def _look_up(self, plan: Plan, again: set[str]) -> None:
        """Find the earlier run of each block that has one, but for those that must run `again`."""
        self._receipts, self._snapshots = {}, {}
        for task in plan.tasks:
            receipt = None if task.name in again else self._cache.receipt(self._key(task))
            if receipt and all(file_state(path) == was for path, was in receipt.files.items()):
                self._receipts[task.name] = receipt
                for port in task.block.ports().outputs:
                    if snapshot := self._cache.value(receipt, port):
                        self._snapshots[task.name, port] = snapshot

    def _dropped(self, plan: Plan, wanted: Collection[Key]) -> set[str]:
        """The unchanged blocks that must run after all, for an output that is no longer held."""
        needed, dropped = set(wanted), set()
        for task in reversed(plan.tasks):
            keys = {(task.name, port) for port in task.block.ports().outputs} & needed
            if self.holds(task) and all(key in self._snapshots for key in keys):
                continue
            if self.holds(task):
                dropped.add(task.name)
            needed |= {outlet[:2] for outlet in outlets_of(task.feeds)}
        return dropped


_READING = (Context.input_file, Context.input_folder)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
