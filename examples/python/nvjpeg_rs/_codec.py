"""The codec's public methods."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import count, islice
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, overload

from . import _native
from ._errors import Error, InvalidArgumentError, UnavailableError
from ._native import Array
from ._options import (
    CodecSettings,
    ConvertOptions,
    DecodeOptions,
    EncodeOptions,
    Source,
    SupportsDlpack,
    TensorOptions,
)
from ._results import Batch, Converted, Info, Stats

if TYPE_CHECKING:
    from typing_extensions import Unpack

_T = TypeVar("_T")
_Source = TypeVar("_Source", bound=Source)
_Pixels = TypeVar("_Pixels", bound=SupportsDlpack)
# Lists, of one kind or of several. A `Sequence` would take in bytes and paths too.
_Sources: TypeAlias = list[Source] | list[_Source] | tuple[Source, ...]
_Images: TypeAlias = list[SupportsDlpack] | list[_Pixels] | tuple[SupportsDlpack, ...]
_Item: TypeAlias = Source | tuple[Source, Any]
_Started: TypeAlias = "tuple[_native.Job[tuple[Array, list[Error | None], list[bool], list[bool]]], list[Any], int]"

# By default a loader runs ahead by this many pictures, which keep a large GPU busy, but by no more bytes than this.
# That holds for their tensors, and for the files or pixels that it has been given.
_PICTURES_AHEAD = 2560
_BYTES_AHEAD = 1536 << 20
_ELEMENT_BYTES = {"uint8": 1, "uint16": 2, "float16": 2, "bfloat16": 2}


def _run(
    start: Callable[[Sequence[Any]], _native.Job[_T]],
    inputs: Any,
    return_exceptions: bool,
    finish: Callable[[_T], object] | None = None,
) -> Any:
    """Run a job for one input, or for a list of them."""
    is_list = isinstance(inputs, (list, tuple))
    outcomes: list[Any] = start(inputs if is_list else [inputs]).wait()
    if not return_exceptions:
        _raise_first(outcomes, is_list)
    # In place, so that no more than one file is there twice.
    for index, outcome in enumerate(outcomes):
        if finish is not None and not isinstance(outcome, Error):
            outcomes[index] = finish(outcome)
    return outcomes if is_list else outcomes[0]


def _converted(outcome: tuple[bytes, list[str], dict[str, bool]]) -> Converted:
    content, lost_metadata, marks = outcome
    file = Converted(content)
    vars(file).update(marks, lost_metadata=lost_metadata)
    return file


def _raise_first(outcomes: Sequence[object], says_which: bool) -> None:
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Error):
            # A new exception, since one that its own frame refers to would keep the other results alive.
            raise _reworded(outcome, f"picture {index}: {outcome}" if says_which else str(outcome))


def _reworded(error: Error, message: str) -> Error:
    twin = copy.copy(error)
    twin.args = (message,)
    return twin


def _finish(started: _Started, return_exceptions: bool) -> Batch:
    job, labels, _ = started
    [outcome] = job.wait()
    if isinstance(outcome, Error):
        raise outcome
    tensor, errors, truncated, damaged = outcome
    if not return_exceptions:
        _raise_first(errors, says_which=True)
    return Batch(tensor, errors, labels, truncated, damaged)


class Codec:
    """Decodes and encodes JPEGs on one GPU, or on the CPU if there is none.

    Make one for each process, and share it between threads. Its calls release the GIL, and Ctrl-C cancels them. It
    does not survive a fork. Pickling it keeps only its settings, so a spawned process gets a codec of its own.

    A call with a list runs it as one batch. It raises the first failure or, with `return_exceptions`, returns each
    exception in its picture's place. Arrays are read in place, so do not write them until the call has returned.
    """

    def __init__(self, **settings: Unpack[CodecSettings]) -> None:
        self._settings = settings
        self._codec = _native.Codec(settings)

    def __reduce__(self) -> tuple[Callable[[], Codec], tuple[()]]:
        return partial(type(self), **self._settings), ()

    @property
    def device(self) -> str:
        """The codec's GPU, such as `"cuda:0"`, or `"cpu"` if there is none or it was told to use the CPU."""
        if self._settings.get("engine") == "cpu" and self._settings.get("device") is None:
            return "cpu"
        try:
            return f"cuda:{self._codec.gpu_number()}"
        except UnavailableError:
            return "cpu"

    def warm_up(self) -> None:
        """Load the kernels now, and not with the first pictures."""
        self._codec.warm_up()

    def release_memory(self) -> None:
        """Give the GPU memory that no array uses back to the driver. It waits for the work that is queued there."""
        if self.device != "cpu":
            self._codec.release_memory()

    def stats(self) -> Stats:
        """Tell what waits and is in flight, and which engines have done the work so far."""
        return Stats(**self._codec.stats())

    @staticmethod
    def info(source: Source, /) -> Info:
        """Read a file's header, and no more of it. That needs no GPU."""
        return Info(**_native.info(source))

    @overload
    def decode(self, source: Source, /, *, device: object = ..., **options: Unpack[DecodeOptions]) -> Array: ...
    @overload
    def decode(
        self, source: Source, /, *, device: object = ..., return_exceptions: bool, **options: Unpack[DecodeOptions]
    ) -> Array | Error: ...
    @overload
    def decode(
        self,
        sources: _Sources[_Source],
        /,
        *,
        device: object = ...,
        return_exceptions: Literal[False] = ...,
        **options: Unpack[DecodeOptions],
    ) -> list[Array]: ...
    @overload
    def decode(
        self,
        sources: _Sources[_Source],
        /,
        *,
        device: object = ...,
        return_exceptions: bool,
        **options: Unpack[DecodeOptions],
    ) -> list[Array | Error]: ...
    def decode(
        self,
        sources: Any,
        /,
        *,
        device: object = "cpu",
        return_exceptions: bool = False,
        **options: Unpack[DecodeOptions],
    ) -> Any:
        """Decode one source or a list, into memory on `device`: `"cpu"`, `"cuda"` or a `torch.device`.

        The GPU does the work either way, if there is one. An image has the shape (height, width, channels); a gray one
        (height, width), and a planar one (channels, height, width). Files that do not have 8 bits give uint16.
        """
        return _run(lambda inputs: self._codec.decode(inputs, str(device), options), sources, return_exceptions)

    @overload
    def encode(self, image: SupportsDlpack, /, **options: Unpack[EncodeOptions]) -> bytes: ...
    @overload
    def encode(
        self, image: SupportsDlpack, /, *, return_exceptions: bool, **options: Unpack[EncodeOptions]
    ) -> bytes | Error: ...
    @overload
    def encode(
        self,
        images: _Images[_Pixels],
        /,
        *,
        return_exceptions: Literal[False] = ...,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes]: ...
    @overload
    def encode(
        self,
        images: _Images[_Pixels],
        /,
        *,
        return_exceptions: bool,
        **options: Unpack[EncodeOptions],
    ) -> list[bytes | Error]: ...
    def encode(self, images: Any, /, *, return_exceptions: bool = False, **options: Unpack[EncodeOptions]) -> Any:
        """Encode one array or a list, of uint8 or uint16, on the CPU or the codec's GPU.

        The shape is (height, width), (height, width, channels) or (channels, height, width). If the first and the last
        axis could both be channels, it is the last, unless `format` is a planar one.
        """
        return _run(lambda inputs: self._codec.encode(inputs, options), images, return_exceptions)

    @overload
    def convert(self, source: Source, /, **options: Unpack[ConvertOptions]) -> Converted: ...
    @overload
    def convert(
        self, source: Source, /, *, return_exceptions: bool, **options: Unpack[ConvertOptions]
    ) -> Converted | Error: ...
    @overload
    def convert(
        self,
        sources: _Sources[_Source],
        /,
        *,
        return_exceptions: Literal[False] = ...,
        **options: Unpack[ConvertOptions],
    ) -> list[Converted]: ...
    @overload
    def convert(
        self,
        sources: _Sources[_Source],
        /,
        *,
        return_exceptions: bool,
        **options: Unpack[ConvertOptions],
    ) -> list[Converted | Error]: ...
    def convert(self, sources: Any, /, *, return_exceptions: bool = False, **options: Unpack[ConvertOptions]) -> Any:
        """Make a JPEG, such as a thumbnail, from one source or from each of a list. The pixels stay on the GPU.

        The result is `bytes`, which also tell what was wrong with the source and what was lost of it.
        """
        return _run(lambda inputs: self._codec.convert(inputs, options), sources, return_exceptions, _converted)

    def to_tensor(
        self,
        items: Iterable[_Item],
        /,
        size: Sequence[int],
        *,
        device: object = "cpu",
        return_exceptions: bool = False,
        **options: Unpack[TensorOptions],
    ) -> Batch:
        """Decode pictures of any sizes into one tensor, in which each has `size`: (width, height).

        An item is a source, or a pair of a source and its label. With `return_exceptions`, a picture that fails leaves
        zeros, and its exception in `Batch.errors`.
        """
        _refuse_lone(items)
        may_change = not isinstance(items, (list, tuple)) and not hasattr(items, "__dlpack__")
        started = self._codec.to_tensor(iter(items), 0, str(device), may_change, None, {**options, "size": size})
        return _finish(started, return_exceptions)

    def loader(
        self,
        items: Iterable[_Item],
        /,
        size: Sequence[int],
        *,
        batch_size: int,
        device: object = "cpu",
        drop_last: bool = False,
        prefetch: int | None = None,
        return_exceptions: bool = False,
        **options: Unpack[TensorOptions],
    ) -> Generator[Batch, None, None]:
        """Yield what `to_tensor` gives for each `batch_size` items, in order, with `prefetch` more batches under way.

        The items may be endless. They are taken on the calling thread, by default up to 2,560 ahead, so give a live
        source a small `prefetch`. An array is copied as it is taken, so a generator may reuse it. Files are read and
        decoded on the codec's threads. If the items raise an exception, it comes after the whole batches before it.
        Closing or dropping the loader cancels its work.
        """
        _refuse_lone(items)
        if batch_size < 1 or (prefetch is not None and prefetch < 0):
            raise InvalidArgumentError("batch_size must be at least 1, and prefetch at least 0")

        loader = self._codec.loader()

        def start(batch: Iterator[_Item], first: int) -> _Started:
            return self._codec.to_tensor(batch, first, str(device), True, loader, {**options, "size": size})

        # An empty batch, so that a wrong option is an error here and not at the first step.
        start(iter(()), 0)
        host_memory = self._settings.get("host_memory")
        host_room = _BYTES_AHEAD if host_memory is None else min(_BYTES_AHEAD, host_memory // 4)
        if prefetch is None:
            picture_bytes = max(1, size[0] * size[1] * 3 * _ELEMENT_BYTES.get(options.get("dtype", ""), 4))
            cap = self._settings.get("device_memory")
            room = _BYTES_AHEAD if cap is None else min(_BYTES_AHEAD, cap // 4)
            prefetch = max(1, min(_PICTURES_AHEAD, room // picture_bytes) // batch_size)
            if host_memory is not None and str(device) == "cpu":
                prefetch = min(prefetch, host_room // (picture_bytes * batch_size))

        def start_batches() -> Generator[_Started, None, None]:
            remaining = iter(items)
            for first in count(0, batch_size):
                job, labels, input_bytes = start(islice(remaining, batch_size), first)
                if len(labels) < (batch_size if drop_last else 1):
                    return
                yield job, labels, input_bytes

        return _run_ahead(start_batches(), prefetch, host_room, return_exceptions)


def _refuse_lone(items: object) -> None:
    """A path, a file's bytes or one picture can be iterated too, with puzzling results."""
    is_one_array = hasattr(items, "__dlpack__") and len(getattr(items, "shape", ())) in (2, 3)
    if is_one_array or isinstance(items, (str, bytes, bytearray, memoryview)):
        raise TypeError("the items must be several sources: put a single one in a list")


def _run_ahead(
    batches: Generator[_Started, None, None], prefetch: int, most_input_bytes: int, return_exceptions: bool
) -> Generator[Batch, None, None]:
    ahead: deque[_Started] = deque()
    failure = None

    def has_room() -> bool:
        return len(ahead) <= prefetch and sum(input_bytes for _, _, input_bytes in ahead) <= most_input_bytes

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
            yield _finish(ahead.popleft(), return_exceptions)
    finally:
        # A traceback may keep this frame, and the jobs must not go on with it.
        ahead.clear()
        batches.close()
    if failure is not None:
        raise failure
