"""Makes a batch's tensors in torch's own memory."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch

from .. import _native
from .._codec import Codec
from .._options import Source
from .._tensors import ELEMENT_BYTES, Started, plan_for, wait


class Target:
    """A codec, and the device that its tensors go to."""

    def __init__(self, codec: Codec, device: torch.device) -> None:
        self.codec = codec._codec
        self.device = device
        self.flow = self.codec.loader()
        self._side_stream: Any = None

    def made_current(self) -> AbstractContextManager[Any]:
        """torch hands over a tensor only while its GPU is the current one."""
        if self.device.type != "cuda":
            return nullcontext()
        self.codec.spare_captures()
        guard: AbstractContextManager[Any] = torch.cuda.device(self.device)
        return guard

    def copy(self, array: _native.Array) -> torch.Tensor:
        """Return its bytes in torch's memory. On a stream of its own, that does not wait for the model."""
        self._side_stream = self._side_stream or torch.cuda.Stream(self.device)
        length = math.prod(array.shape) * ELEMENT_BYTES[array.dtype]
        with torch.cuda.stream(self._side_stream):
            memory = torch.empty(length, dtype=torch.uint8, device=self.device)
            if length > 0:
                self.codec.copy(array, memory)
        return memory


class Underway(NamedTuple):
    """A job, with any memory that it is writing, and the stream for which that was allocated."""

    started: Started
    memory: list[torch.Tensor]
    stream: Any

    def keeps_waiting(self) -> bool:
        """Wait for it, and tell whether the consumer has stood idle. While the GPU had its work, it has not."""
        return not self.started.job.wait_until_done() and (self.stream is None or self.stream.query())


class Maker:
    """Makes the same views of each batch."""

    def __init__(self, views: Sequence[Mapping[str, Any]], options: Mapping[str, Any]) -> None:
        self._plan = plan_for(views, options)
        self._dtype = options.get("dtype") or "float32"
        self._first_sides = [1 if {**options, **view}.get("layout") == "nhwc" else 2 for view in views]
        shapes = [_shape(size, {**options, **view}) for size, view in zip(self._plan.sizes(), views) if size]
        # Only if all are known beforehand can the codec write into torch's memory.
        self._shapes = shapes if len(shapes) == len(views) else []

    def check(self) -> None:
        """Raise what is wrong with the options."""
        codec = Codec(engine="cpu", threads=1)._codec
        wait(Started(*codec.to_tensors(self._plan, iter(()), iter(()), "cpu", must_copy=False)))

    def cut_alike(self, view: int, pictures: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Cut both down to the height and the width that they share."""
        for axis, mask_axis in enumerate((1, 2), self._first_sides[view]):
            length = min(pictures.shape[axis], masks.shape[mask_axis])
            pictures, masks = pictures.narrow(axis, 0, length), masks.narrow(mask_axis, 0, length)
        return pictures.contiguous(), masks.contiguous()

    def start(self, target: Target, sources: list[Source], numbers: Sequence[int], seed: int) -> Underway:
        """The codec writes after the work on the current stream, whose memory it has been given."""
        memory = []
        stream = None
        if target.device.type == "cuda":
            stream = torch.cuda.current_stream(target.device)
            lengths = [len(sources) * math.prod(shape) * ELEMENT_BYTES[self._dtype] for shape in self._shapes]
            memory = [torch.empty(length, dtype=torch.uint8, device=target.device) for length in lengths]
        job = target.codec.to_tensors(
            self._plan,
            iter(sources),
            iter(numbers),
            str(target.device),
            must_copy=True,
            loader=target.flow,
            into=memory,
            seed=seed,
        )
        return Underway(Started(*job), memory, stream)

    def finish(self, target: Target, underway: Underway) -> tuple[list[torch.Tensor], list[_native.Members]]:
        """Wait for each view's tensor."""
        outcomes = wait(underway.started)
        arrays = [array for array, _ in outcomes if array is not None]
        members = [own for _, own in outcomes]
        if underway.stream is None:
            return [torch.from_dlpack(array) for array in arrays], members
        dtype = getattr(torch, self._dtype)
        tensors = [target.copy(array).view(dtype).view(array.shape) for array in arrays]
        tensors += [memory.view(dtype).view(-1, *shape) for memory, shape in zip(underway.memory, self._shapes)]
        current = torch.cuda.current_stream(target.device)
        if arrays or current != underway.stream:
            for tensor in tensors:
                tensor.record_stream(current)
        return tensors, members


def _shape(size: tuple[int, int], view: Mapping[str, Any]) -> tuple[int, int, int]:
    width, height = size
    channels = 1 if view.get("format") == "gray" else 3
    return (height, width, channels) if view.get("layout") == "nhwc" else (channels, height, width)
