"""The loader."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import torch

from .._codec import Codec
from .._errors import BadInputError, Error, InvalidArgumentError, IoError, reworded
from .._native import Decode, Geometry, Members
from .._recipe import Recipe
from .._sizes import Size
from .._tensors import spent_error
from ._listing import transform_of
from ._pace import Pace
from ._progress import Progress
from ._samples import Draw, Indexed, Mask, Share, samples_from
from ._tensors import Maker, Target, Underway
from ._transforms import view_of

_KEPT_ERRORS = 100


class _Makers(NamedTuple):
    pictures: Maker
    masks: Maker


class _Batch(NamedTuple):
    draw: Draw
    pictures: Underway
    masks: Underway | None


class Loader:
    """Yields `(pictures, labels)` as torch tensors, on the GPU if there is one. It needs no worker processes.

    samples: Pairs of a source and a label, in a list, a dataset or any iterable; an `ImageFolder`, a `Subset` of one,
        or the path of such a folder; or the paths of uncompressed tar shards, whose labels are in `.cls`, `.txt` or
        `.json` members. A label may be a `Mask`.
    transform: torchvision's transforms, a `Recipe` or a `View`. With a list of those, `pictures` is a list too, from
        one decode. By default it is an `ImageFolder`'s own.
    batch_size: For each rank.
    shuffle: In another order for each epoch. An iterable must shuffle itself.
    seed: With the epoch, it decides the order and each sample's draws. Give all ranks the same.
    drop_last: Leave out a last batch that is short. Without it, a few samples come twice to give all ranks as many.
    size: The tensors', if the transform gives none, such as `Padded(32)`.
    on_error: With "skip", a bad or unreadable file is left out of its batch, and counted in `skipped`.
    collate: Makes a batch's labels of a list. By default that is torch's `default_collate`.
    with_geometry: Also yield each picture's `Geometry`, in a list; for several views, a list of those.
    rank, world_size: By default those of `torch.distributed`. For samples that shard themselves, give `world_size=1`.
    device: By default the current GPU, or else the CPU.
    codec: By default it makes one for that device, which takes little of its memory while the consumer is slower.
    prefetch: The batches under way. By default, as few as keep the consumer from waiting.

    It also has the keywords of `nvjpeg_rs.TensorOptions`, which apply where a transform does not say.
    """

    def __init__(
        self,
        samples: Any,
        transform: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        seed: int = 0,
        *,
        drop_last: bool = False,
        size: Size | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        collate: Callable[[list[Any]], Any] | None = None,
        with_geometry: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        device: Any = None,
        codec: Codec | None = None,
        prefetch: int | None = None,
        **options: Any,
    ) -> None:
        if batch_size < 1 or (prefetch is not None and prefetch < 0):
            raise InvalidArgumentError("batch_size must be at least 1, and prefetch at least 0")
        if on_error not in ("raise", "skip"):
            raise InvalidArgumentError(f"on_error must be 'raise' or 'skip', not {on_error!r}")
        transform = transform_of(samples) if transform is None else transform
        self._has_several_views = isinstance(transform, (list, tuple))
        self._options: dict[str, Any] = {**options, "size": size}
        self._views = _views_of(transform if self._has_several_views else [transform], self._options)
        Maker(self._views, self._options).check()
        self._samples = samples_from(samples)
        length = self._samples.length if isinstance(self._samples, Indexed) else None
        if shuffle and length is None:
            raise InvalidArgumentError("only samples with a length can be shuffled; an iterable must shuffle itself")

        self.batch_size = batch_size
        self.drop_last = drop_last
        self.skipped = 0
        """The samples that this rank has left out, over all epochs."""
        self.errors: deque[Error] = deque(maxlen=_KEPT_ERRORS)
        """Those of the latest of them."""
        self._skips = on_error == "skip"
        self._collate = collate
        self._with_geometry = with_geometry
        self._rank, self._world_size = rank, world_size
        self._device, self._codec = device, codec
        self._target: Target | None = None
        self._pace = Pace(batch_size, prefetch)
        self._progress = Progress(int(seed), bool(shuffle), length)
        # What the next pass follows.
        self._has_begun = self._is_resumed = self._is_epoch_set = self._has_had_samples = False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_target": None}

    def __len__(self) -> int:
        """Return the batches of a whole epoch on each rank."""
        if not isinstance(self._samples, Indexed):
            raise TypeError("a loader of an iterable has no length")
        return len(range(0, self._samples.count_for(self._share()), self.batch_size))

    @property
    def sampler(self) -> Loader:
        """The loader itself, for programs that call `sampler.set_epoch`, as Lightning does."""
        return self

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's epoch. Without this, each pass is the one after the last."""
        if not (self._is_resumed and epoch == self._progress.epoch):
            self._progress.start(int(epoch))
            self._is_resumed = False
        self._is_epoch_set = True

    def state_dict(self) -> dict[str, Any]:
        """Record what has been yielded. It is the same on every rank."""
        return self._progress.to_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass give the rest of that epoch, or the next epoch if nothing is left and none is set."""
        self._progress.load(state)
        self._is_resumed = True
        self._is_epoch_set = False

    def __iter__(self) -> Iterator[Any]:
        progress = self._progress
        is_epoch_set = self._is_epoch_set
        if not self._is_resumed:
            progress.start(progress.epoch + (self._has_begun and not is_epoch_set))
        self._has_begun, self._is_resumed, self._is_epoch_set = True, False, False
        consumed_before = progress.consumed
        yield from self._pass()
        if progress.consumed == consumed_before > 0 and not is_epoch_set:
            progress.start(progress.epoch + 1)
            yield from self._pass()
        if progress.consumed == 0 and self._has_had_samples and not isinstance(self._samples, Indexed):
            raise spent_error(self._samples.samples)

    def _share(self) -> Share:
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        ranks = self._world_size or (torch.distributed.get_world_size() if is_distributed else 1)
        rank = torch.distributed.get_rank() if is_distributed and ranks > 1 else 0
        rank = rank if self._rank is None else self._rank
        if not 0 <= rank < ranks:
            raise InvalidArgumentError(f"there is no rank {rank} among {ranks}")
        return Share(rank, ranks, self.batch_size, self.drop_last)

    def _open(self) -> Target:
        """Not before the first pass, as a trainer chooses each rank's GPU after it has been given the loader."""
        if self._target is None:
            usual = self._codec.device if self._codec else "cuda" if torch.cuda.is_available() else "cpu"
            device = torch.device(usual if self._device is None else self._device)
            if device.type == "cuda" and device.index is None:
                device = torch.device("cuda", torch.cuda.current_device())
            self._target = Target(self._codec or _codec_for(device), device)
        return self._target

    def _draws(self) -> Iterator[Draw]:
        progress = self._progress
        if isinstance(self._samples, Indexed):
            shuffling = progress.seed_for("order") if progress.shuffle else None
            return self._samples.draws(self._share(), progress.consumed, shuffling)
        if hasattr(self._samples.samples, "set_epoch"):
            self._samples.samples.set_epoch(progress.epoch)
        return self._samples.draws(self._share(), progress.consumed, progress.iterable)

    def _pass(self) -> Iterator[Any]:
        target = self._open()
        makers = _Makers(Maker(self._views, self._options), _mask_maker(self._views, self._options))
        seed = self._progress.seed_for("draws")
        draws = self._draws()
        ahead: deque[_Batch] = deque()
        failure: Exception | None = None
        is_first = True
        try:
            while True:
                with target.made_current():
                    if self._codec is None and target.device.type == "cuda":
                        target.codec.limit_working_memory(self._pace.working_bytes)
                    try:
                        while failure is None and len(ahead) <= self._pace.batches and (draw := next(draws, None)):
                            ahead.append(_start(target, makers, draw, seed))
                    except Exception as error:  # noqa: BLE001
                        failure = error
                    if not ahead:
                        break
                    draw = ahead[0].draw
                    made = [self._finish(target, makers, ahead.popleft(), is_first)]
                is_first = False
                self._has_had_samples = True
                self._progress.consumed, self._progress.iterable = draw.consumed, draw.state
                if made[0] is not None:
                    # No name here keeps the batch's memory once the consumer has let go of it.
                    yield made.pop()
        finally:
            # A traceback may keep this frame, and the jobs must not go on with it.
            ahead.clear()
        if failure is not None:
            raise failure

    def _finish(self, target: Target, makers: _Makers, batch: _Batch, is_first: bool) -> Any:
        """Return `None` if no sample is left of it."""
        was_ready = batch.pictures.started.job.poll()
        pictures, members = makers.pictures.finish(target, batch.pictures)
        # While the GPU has work of the consumer's, only the host has waited.
        was_late = not (was_ready or is_first) and (batch.pictures.stream is None or batch.pictures.stream.query())
        self._pace.note(was_late, sum(tensor.nbytes for tensor in pictures))
        masks, mask_members = makers.masks.finish(target, batch.masks) if batch.masks else ([], [])

        labels = batch.draw.labels
        geometries: list[Any] = members
        kept = self._sift(batch.draw, members[:1] + mask_members[:1])
        if kept is not None:
            if not kept:
                return None
            pictures = [_rows(tensor, own, kept) for tensor, own in zip(pictures, members)]
            masks = [_rows(tensor, own, kept) for tensor, own in zip(masks, mask_members)]
            labels = [labels[index] for index in kept] if isinstance(labels, list) else labels[kept]
            geometries = [[own[index] for index in kept] for own in members]
        labels = self._by_view([mask.squeeze(1).long() for mask in masks]) if masks else self._collated(labels)
        if isinstance(labels, torch.Tensor):
            labels = labels.to(target.device, non_blocking=True)
        if self._with_geometry:
            return self._by_view(pictures), labels, self._by_view([list(own) for own in geometries])
        return self._by_view(pictures), labels

    def _collated(self, labels: Any) -> Any:
        if self._collate is not None:
            return self._collate(labels if isinstance(labels, list) else labels.tolist())
        if not isinstance(labels, list):
            return labels
        return None if labels[0] is None else torch.utils.data.default_collate(labels)

    def _by_view(self, each: list[Any]) -> Any:
        return each if self._has_several_views else each[0]

    def _sift(self, draw: Draw, outcomes: list[Members]) -> list[int] | None:
        """Raise or count the errors of pictures and masks. If there were any, return the samples without one."""
        if len(outcomes) == 1 and not outcomes[0].has_errors():
            return None
        kept = []
        for index, errors in enumerate(zip(*(members.errors() for members in outcomes))):
            error = next(filter(None, errors), None) or _misfit([members[index] for members in outcomes])
            if error is None:
                kept.append(index)
                continue
            message = f"sample {draw.numbers[index]}: {error}"
            if not (self._skips and isinstance(error, (BadInputError, IoError))):
                raise reworded(error, message)
            self.skipped += 1
            self.errors.append(reworded(error, message))
        if not kept and self._share().ranks > 1:
            # The other ranks would wait for ever for this one's step.
            raise reworded(self.errors[-1], f"a rank cannot skip a whole batch: {self.errors[-1]}")
        return kept if len(kept) < len(draw.sources) else None


def _codec_for(device: torch.device) -> Codec:
    # The ranks of one machine share its cores.
    local_ranks = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    settings: Any = {"threads": max(1, (os.cpu_count() or 1) // local_ranks)} if local_ranks > 1 else {}
    if torch.cuda.is_available():
        settings["device"] = device.index if device.type == "cuda" else torch.cuda.current_device()
    return Codec(**settings)


def _views_of(transforms: Any, options: dict[str, Any]) -> list[Mapping[str, Any]]:
    """torchvision's transforms also set the dtype in `options`, unless that is given."""
    views: list[Mapping[str, Any]] = []
    dtypes = set()
    for transform in transforms:
        if transform is None or isinstance(transform, Recipe):
            views.append({"recipe": transform} if transform else {})
        elif isinstance(transform, Mapping):
            views.append(transform)
        else:
            view, dtype = view_of(transform)
            views.append(view)
            dtypes.add(dtype)
    if len(dtypes) > 1:
        raise InvalidArgumentError(f"the views must have one dtype, not {sorted(dtypes)}")
    if dtypes and not options.get("dtype") and not (options.get("normalize") and dtypes == {"uint8"}):
        options["dtype"] = dtypes.pop()
    return views


def _mask_maker(views: list[Mapping[str, Any]], options: Mapping[str, Any]) -> Maker:
    classes = {"format": "gray", "layout": "nchw", "normalize": None, "erase": None}
    plain = {"dtype": "uint8", "window": None, "to_srgb": None}
    return Maker([{**view, **classes} for view in views], {**options, **plain})


def _start(target: Target, makers: _Makers, draw: Draw, seed: int) -> _Batch:
    pictures = makers.pictures.start(target, draw.sources, draw.numbers, seed)
    if not (isinstance(draw.labels, list) and isinstance(draw.labels[0], Mask)):
        return _Batch(draw, pictures, None)
    masks: list[Any] = [Decode(mask.source, mask=mask.fill) for mask in draw.labels]
    return _Batch(draw, pictures, makers.masks.start(target, masks, draw.numbers, seed))


def _misfit(geometries: list[Geometry | None]) -> Error | None:
    """A mask of another size would get other draws than its picture."""
    sizes = [geometry.picture_size for geometry in geometries if geometry]
    if sizes[0] == sizes[-1]:
        return None
    return BadInputError(f"the upright picture has the size {sizes[0]}, and its mask {sizes[-1]}")


def _rows(tensor: torch.Tensor, members: Members, kept: list[int]) -> torch.Tensor:
    return torch.cat([tensor[slice(*geometry.entries)] for index in kept if (geometry := members[index])])
