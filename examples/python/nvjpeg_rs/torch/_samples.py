"""The two kinds of samples, and how each is cut into one rank's batches."""

from __future__ import annotations

import copy
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle, islice
from typing import Any, NamedTuple

import torch

from .._errors import InvalidArgumentError
from .._native import permutation
from .._options import Source
from .._sources import Unreadable
from ._listing import listed, without_transform
from ._masks import Mask


class Share(NamedTuple):
    """What one rank takes of an epoch."""

    rank: int
    ranks: int
    batch_size: int
    drop_last: bool


class Draw(NamedTuple):
    """One batch's samples."""

    sources: list[Source]
    labels: Any
    """A list, or a tensor of numbers."""
    numbers: Sequence[int]
    """Their places among all samples, which choose their seeds."""
    consumed: int
    """The samples of the epoch that all ranks together have taken with this batch."""
    state: Any = None
    """An iterable's own, after those."""


def _pair(sample: Any) -> tuple[Any, Any]:
    if not isinstance(sample, (tuple, list)):
        return sample, None
    if len(sample) != 2:
        raise InvalidArgumentError(f"a sample must be a source and its label, and this one has {len(sample)} parts")
    return sample[0], sample[1]


class Indexed:
    """Samples that have a length, and can be taken in any order."""

    def __init__(self, dataset: Any, all_samples: Sequence[Any] | None) -> None:
        self._dataset = without_transform(dataset) if all_samples is None else None
        self.length = len(dataset if all_samples is None else all_samples)
        if self.length == 0:
            raise InvalidArgumentError("there are no samples")
        pairs = [_pair(sample) for sample in all_samples or ()]
        self._sources = [_lasting(source) for source, _ in pairs]
        self._labels: Any = [
            replace(label, source=_lasting(label.source)) if isinstance(label, Mask) else label for _, label in pairs
        ]
        if set(map(type, self._labels)) == {int}:
            self._labels = torch.tensor(self._labels, device="cpu")

    def count_for(self, share: Share, consumed: int = 0) -> int:
        """Return how many samples each rank takes of those that are left."""
        left = max(0, self.length - consumed)
        if share.drop_last:
            return left // share.ranks // share.batch_size * share.batch_size
        return -(-left // share.ranks)

    def draws(self, share: Share, consumed: int, shuffling: int | None) -> Iterator[Draw]:
        """To give all ranks as many, the epoch's first samples come again."""
        order = list(range(self.length)) if shuffling is None else permutation(self.length, shuffling)
        order.extend(list(islice(cycle(order), share.ranks)))
        own = order[consumed + share.rank :: share.ranks][: self.count_for(share, consumed)]
        for start in range(0, len(own), share.batch_size):
            numbers = own[start : start + share.batch_size]
            yield Draw(*self._take(numbers), numbers, consumed + (start + len(numbers)) * share.ranks)

    def _take(self, numbers: list[int]) -> tuple[list[Source], Any]:
        if self._dataset is not None:
            pairs = [_pair(self._dataset[number]) for number in numbers]
            return [source for source, _ in pairs], [label for _, label in pairs]
        sources = list(map(self._sources.__getitem__, numbers))
        if isinstance(self._labels, list):
            return sources, list(map(self._labels.__getitem__, numbers))
        return sources, self._labels[torch.tensor(numbers, dtype=torch.int64, device="cpu")]


class Streamed:
    """Samples that come one after the other. Every rank goes through all of them, and keeps its own."""

    def __init__(self, samples: Any) -> None:
        self.samples = samples
        self._leftovers: list[Draw] = []

    def give_back(self, draws: list[Draw]) -> None:
        """Keep those that a pass has taken ahead and not used, if the samples will go on and not start again."""
        if isinstance(self.samples, Iterator):
            self._leftovers[:0] = draws

    def draws(self, share: Share, consumed: int, state: Any) -> Iterator[Draw]:
        """To give all ranks as many, one of the last samples comes again."""
        if state is not None:
            self.samples.load_state_dict(state)
        if consumed > 0:
            self._leftovers.clear()
        remaining = iter(self.samples) if state is not None else islice(self.samples, consumed, None)
        has_state = hasattr(self.samples, "state_dict") and hasattr(self.samples, "load_state_dict")
        while self._leftovers:
            draw = self._leftovers.pop(0)
            numbers = range(consumed + share.rank, consumed + len(draw.sources) * share.ranks, share.ranks)
            consumed = numbers.stop
            yield draw._replace(numbers=numbers, consumed=consumed)
        for first in count(consumed, share.batch_size * share.ranks):
            own, taken = _own_part(islice(remaining, share.batch_size * share.ranks), share, first)
            if taken < (share.batch_size * share.ranks if share.drop_last else 1):
                return
            sources, labels, places = map(list, zip(*own))
            yield Draw(
                sources, labels, places, first + taken, copy.deepcopy(self.samples.state_dict()) if has_state else None
            )


def _own_part(samples: Iterator[Any], share: Share, first: int) -> tuple[list[tuple[Any, Any, int]], int]:
    """Return a source, its label and its number from each round of the ranks, and how many samples there were."""
    own: list[tuple[Any, Any, int]] = []
    taken = 0
    for taken, sample in enumerate(samples, 1):
        round_number, rank = divmod(taken - 1, share.ranks)
        # The round's first stands in until this rank's comes.
        if rank in (0, share.rank):
            source, label = _pair(sample)
            own[round_number:] = [(_kept(source), _kept_label(label), first + taken - 1)]
    return own, taken


def _lasting(source: Any) -> Any:
    """A file object can be read only once, and a `Path` would run Python for each picture, to tell its name."""
    if isinstance(source, os.PathLike):
        return os.fspath(source)
    return source.read() if isinstance(source, io.IOBase) else source


def _kept_label(label: Any) -> Any:
    return replace(label, source=_kept(label.source)) if isinstance(label, Mask) else label


def _kept(source: Any) -> Any:
    """A generator may reuse its buffer, or close its file, before the batch is full."""
    if isinstance(source, torch.Tensor):
        return source.clone()
    if isinstance(source, (bytearray, memoryview)):
        return bytes(source)
    try:
        return source.copy() if hasattr(source, "__array_interface__") else _lasting(source)
    except OSError as error:
        return Unreadable(f"the {type(source).__name__} cannot be read: {error!r}")


def samples_from(samples: Any) -> Indexed | Streamed:
    """Tell their kind. A list is gone through once, now."""
    all_samples = listed(samples)
    is_indexed = hasattr(samples, "__getitem__") and hasattr(samples, "__len__")
    has_own_order = isinstance(samples, torch.utils.data.IterableDataset) or hasattr(samples, "load_state_dict")
    if all_samples is not None or (is_indexed and not has_own_order):
        return Indexed(samples, all_samples)
    return Streamed(without_transform(samples))
