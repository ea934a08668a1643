"""Jobs for tensors: their plans, their results, and running ahead of a consumer."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _native
from ._errors import Error, InvalidArgumentError, raise_first
from ._options import View
from ._results import Batch

ELEMENT_BYTES = {"uint8": 1, "uint16": 2, "float16": 2, "bfloat16": 2, "float32": 4}


class Started(NamedTuple):
    """A batch that is under way."""

    job: _native.Job[list[tuple[_native.Array | None, _native.Members]]]
    labels: list[Any]
    input_bytes: int


def plan_for(views: Sequence[Mapping[str, Any]], options: Mapping[str, Any]) -> _native.Plan:
    """The `options` that a view can have are the defaults of all."""
    if not views:
        raise InvalidArgumentError("there must be at least one view")
    shared = {name: value for name, value in options.items() if name in View.__annotations__}
    others = {name: value for name, value in options.items() if name not in shared}
    return _native.Plan([{**shared, **view} for view in views], others)


def wait(started: Started) -> list[tuple[_native.Array | None, _native.Members]]:
    """Return each view's array and members, or raise what failed the whole job."""
    [outcome] = started.job.wait()
    if isinstance(outcome, Error):
        raise outcome
    return outcome


def finish(started: Started, return_exceptions: bool) -> list[Batch]:
    """Wait for a batch of each view."""
    batches = []
    for tensor, members in wait(started):
        assert tensor is not None
        errors = members.errors()
        if not return_exceptions and members.has_errors():
            raise_first(errors, says_which=True)
        batches.append(Batch(tensor, errors, started.labels, members.truncated(), members.damaged(), members))
    return batches


def run_ahead(
    batches: Generator[Started, None, None], prefetch: int, most_input_bytes: int, return_exceptions: bool
) -> Generator[Batch, None, None]:
    """Yield the batches in order. An exception of theirs comes in its place."""
    ahead: deque[Started] = deque()
    failure = None

    def has_room() -> bool:
        return len(ahead) <= prefetch and sum(started.input_bytes for started in ahead) <= most_input_bytes

    try:
        while True:
            try:
                while has_room():
                    ahead.append(next(batches))
            except StopIteration:
                pass
            except Exception as error:  # noqa: BLE001
                failure = error
            if not ahead:
                break
            yield finish(ahead.popleft(), return_exceptions)[0]
    finally:
        # A traceback may keep this frame, and the jobs must not go on with it.
        ahead.clear()
        batches.close()
    if failure is not None:
        raise failure


def spent_error(items: Iterable[Any]) -> InvalidArgumentError:
    """For a pass that has nothing, after one that had."""
    return InvalidArgumentError(
        f"the {type(items).__name__} gave its items in an earlier pass, and gives no more: "
        "pass a list or another iterable that starts again, or make a loader for each pass"
    )


class Batches:
    """What `Codec.loader` returns. It gives the batches of one pass, and a loop after that starts another."""

    def __init__(self, start_pass: Callable[[], Generator[Batch, None, None]]) -> None:
        self._start_pass = start_pass
        self._pass = start_pass()

    def __iter__(self) -> Iterator[Batch]:
        has_ended = getattr(self._pass, "gi_frame", None) is None
        if has_ended:
            self._pass = self._start_pass()
        return self._pass

    def __next__(self) -> Batch:
        return next(self._pass)

    def close(self) -> None:
        """End this pass, and cancel its work."""
        self._pass.close()
