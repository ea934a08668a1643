"""The two kinds of samples, and how each is cut into one rank's batches."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, cycle, islice
from typing import Any, NamedTuple

import torch

from .._errors import InvalidArgumentError
from .._native import permutation
from .._options import Source, Undecoded
from ._listing import listed


@dataclass(frozen=True)
class Mask:
    """A label that is a picture of classes, of its picture's size. It follows that picture's geometry."""

    source: Undecoded
    fill: int = 255
    """The class of what comes into view. Give the loss the same `ignore_index`."""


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
        self._dataset = dataset if all_samples is None else None
        self.length = len(dataset if all_samples is None else all_samples)
        if self.length == 0:
            raise InvalidArgumentError("there are no samples")
        pairs = [_pair(sample) for sample in all_samples or ()]
        # A `Path` would run Python for each picture, to tell its name.
        self._sources = [os.fspath(source) if isinstance(source, os.PathLike) else source for source, _ in pairs]
        self._labels: Any = [label for _, label in pairs]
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
        self.has_state = hasattr(samples, "state_dict") and hasattr(samples, "load_state_dict")

    def draws(self, share: Share, consumed: int, state: Any) -> Iterator[Draw]:
        """The last few are left out if there are fewer than ranks."""
        if state is not None:
            self.samples.load_state_dict(state)
        remaining = iter(self.samples) if state is not None else islice(self.samples, consumed, None)
        for first in count(consumed, share.batch_size * share.ranks):
            pairs = []
            taken = 0
            for taken, sample in enumerate(islice(remaining, share.batch_size * share.ranks), 1):
                if (taken - 1) % share.ranks == share.rank:
                    source, label = _pair(sample)
                    pairs.append((_kept(source), label))
            del pairs[taken // share.ranks :]
            if len(pairs) < (share.batch_size if share.drop_last else 1):
                return
            sources, labels = map(list, zip(*pairs))
            state = copy.deepcopy(self.samples.state_dict()) if self.has_state else None
            yield Draw(sources, labels, range(first + share.rank, first + taken, share.ranks), first + taken, state)


def _kept(source: Any) -> Any:
    """A generator may reuse its buffer, or close its file, before the batch is full."""
    if isinstance(source, torch.Tensor):
        return source.clone()
    if isinstance(source, (bytearray, memoryview)):
        return bytes(source)
    if hasattr(source, "copy") and not isinstance(source, os.PathLike):
        return source.copy()
    return source.read() if hasattr(source, "read") else source


def samples_from(samples: Any) -> Indexed | Streamed:
    """Tell their kind. A list is gone through once, now."""
    all_samples = listed(samples)
    is_indexed = hasattr(samples, "__getitem__") and hasattr(samples, "__len__")
    has_own_order = isinstance(samples, torch.utils.data.IterableDataset) or hasattr(samples, "load_state_dict")
    if all_samples is not None or (is_indexed and not has_own_order):
        return Indexed(samples, all_samples)
    return Streamed(samples)
