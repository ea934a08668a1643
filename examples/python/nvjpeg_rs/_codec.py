"""The codec's public methods."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from itertools import islice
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
from ._results import Batch, Info

if TYPE_CHECKING:
    from typing_extensions import Unpack

_T = TypeVar("_T")
_Source = TypeVar("_Source", bound=Source)
_Pixels = TypeVar("_Pixels", bound=SupportsDlpack)
# Lists, of one kind or of several. A `Sequence` would take in bytes and paths too.
_Sources: TypeAlias = list[Source] | list[_Source] | tuple[Source, ...]
_Images: TypeAlias = list[SupportsDlpack] | list[_Pixels] | tuple[SupportsDlpack, ...]
_Item: TypeAlias = Source | tuple[Source, Any]
_Started: TypeAlias = "tuple[_native.Job[tuple[Array, list[Error | None]]], list[Any]]"

# By default a loader runs ahead by this many pictures, which keep a large GPU busy, but by no more bytes than this.
_PICTURES_AHEAD = 2560
_BYTES_AHEAD = 1536 << 20
_ELEMENT_BYTES = {"uint8": 1, "uint16": 2, "float16": 2, "bfloat16": 2}


def _run(start: Callable[[Sequence[Any]], _native.Job[_T]], inputs: Any, return_exceptions: bool) -> Any:
    """Run a job for one input, or for a list of them."""
    is_list = isinstance(inputs, (list, tuple))
    outcomes = start(inputs if is_list else [inputs]).wait()
    if not return_exceptions:
        _raise_first(outcomes, is_list)
    return outcomes if is_list else outcomes[0]


def _raise_first(outcomes: Sequence[object], says_which: bool) -> None:
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Error):
            # A new exception, since one that its own frame refers to would keep the other results alive.
            raise type(outcome)(f"picture {index}: {outcome}" if says_which else str(outcome))


def _finish(started: _Started, return_exceptions: bool) -> Batch:
    job, labels = started
    [outcome] = job.wait()
    if isinstance(outcome, Error):
        raise outcome
    tensor, errors = outcome
    if not return_exceptions:
        _raise_first(errors, says_which=True)
    return Batch(tensor, errors, labels)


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
        """Load the kernels now, and not with the first pictures. Only after this does the hardware decoder help."""
        self._codec.warm_up()

    def release_memory(self) -> None:
        """Give the GPU memory that no array uses back to the driver. It waits for the work that is queued there."""
        if self.device != "cpu":
            self._codec.release_memory()

    @staticmethod
    def info(source: Source, /) -> Info:
        """Read a file's header. That needs no GPU."""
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
        (height, width), and a planar one (channels, height, width). Files of more than 8 bits give uint16.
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
    def convert(self, source: Source, /, **options: Unpack[ConvertOptions]) -> bytes: ...
    @overload
    def convert(
        self, source: Source, /, *, return_exceptions: bool, **options: Unpack[ConvertOptions]
    ) -> bytes | Error: ...
    @overload
    def convert(
        self,
        sources: _Sources[_Source],
        /,
        *,
        return_exceptions: Literal[False] = ...,
        **options: Unpack[ConvertOptions],
    ) -> list[bytes]: ...
    @overload
    def convert(
        self,
        sources: _Sources[_Source],
        /,
        *,
        return_exceptions: bool,
        **options: Unpack[ConvertOptions],
    ) -> list[bytes | Error]: ...
    def convert(self, sources: Any, /, *, return_exceptions: bool = False, **options: Unpack[ConvertOptions]) -> Any:
        """Make a JPEG, such as a thumbnail, from one source or from each of a list. The pixels stay on the GPU."""
        return _run(lambda inputs: self._codec.convert(inputs, options), sources, return_exceptions)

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
        return _finish(self._start_tensor(list(items), size, device, options, runs_ahead=False), return_exceptions)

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
        source a small `prefetch`. Files are read and decoded on the codec's threads. If the items raise an exception,
        it comes after the whole batches before it. Closing or dropping the loader cancels its work.
        """
        _refuse_lone(items)
        if batch_size < 1 or (prefetch is not None and prefetch < 0):
            raise InvalidArgumentError("batch_size must be at least 1, and prefetch at least 0")
        # An empty batch, so that a wrong option is an error here and not at the first step.
        self._start_tensor([], size, device, options, runs_ahead=True)
        if prefetch is None:
            picture_bytes = max(1, size[0] * size[1] * 3 * _ELEMENT_BYTES.get(options.get("dtype", ""), 4))
            cap = self._settings.get("device_memory")
            room = _BYTES_AHEAD if cap is None else min(_BYTES_AHEAD, cap // 4)
            prefetch = max(1, min(_PICTURES_AHEAD, room // picture_bytes) // batch_size)

        def start_batches() -> Generator[_Started, None, None]:
            remaining = iter(items)
            while len(batch := list(islice(remaining, batch_size))) >= (batch_size if drop_last else 1):
                yield self._start_tensor(batch, size, device, options, runs_ahead=True)

        return _run_ahead(start_batches(), prefetch, return_exceptions)

    def _start_tensor(
        self, items: list[_Item], size: Sequence[int], device: object, options: TensorOptions, runs_ahead: bool
    ) -> _Started:
        pairs = [item if isinstance(item, (tuple, list)) else (item, None) for item in items]
        job = self._codec.to_tensor([source for source, _ in pairs], str(device), runs_ahead, {**options, "size": size})
        return job, [label for _, label in pairs]


def _refuse_lone(items: object) -> None:
    """A path, a file's bytes or one picture can be iterated too, with puzzling results."""
    is_one_array = hasattr(items, "__dlpack__") and len(getattr(items, "shape", ())) in (2, 3)
    if is_one_array or isinstance(items, (str, bytes, bytearray, memoryview)):
        raise TypeError("the items must be several sources: put a single one in a list")


def _run_ahead(batches: Iterable[_Started], prefetch: int, return_exceptions: bool) -> Generator[Batch, None, None]:
    ahead: deque[_Started] = deque()
    remaining = iter(batches)
    failure = None
    try:
        while True:
            try:
                ahead.extend(islice(remaining, prefetch + 1 - len(ahead)))
            except Exception as error:  # noqa: BLE001
                failure = error
            if not ahead:
                break
            yield _finish(ahead.popleft(), return_exceptions)
    finally:
        # A traceback may keep this frame, and the jobs must not go on with it.
        ahead.clear()
    if failure is not None:
        raise failure
