from collections.abc import Mapping, Sequence
from typing import Any, Generic, Self, TypeVar, final

from typing_extensions import Unpack

from ._errors import Error
from ._options import DecodeOptions, Source, SupportsDlpack, Undecoded

__all__ = ["Array", "Codec", "Decode", "Job", "info"]

_T = TypeVar("_T")

@final
class Array:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def is_truncated(self) -> bool: ...
    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Decode:
    def __new__(
        cls, source: Undecoded, /, *, range: Sequence[int] | None = None, **options: Unpack[DecodeOptions]
    ) -> Self: ...

@final
class Job(Generic[_T]):
    def wait(self) -> list[_T | Error]: ...

@final
class Codec:
    def __new__(cls, settings: Mapping[str, object]) -> Self: ...
    def gpu_number(self) -> int: ...
    def warm_up(self) -> None: ...
    def decode(self, sources: Sequence[Source], device: str, options: Mapping[str, object]) -> Job[Array]: ...
    def to_tensor(
        self, sources: Sequence[Source], device: str, options: Mapping[str, object]
    ) -> Job[tuple[Array, list[Error | None]]]: ...
    def encode(self, images: Sequence[SupportsDlpack], options: Mapping[str, object]) -> Job[bytes]: ...
    def convert(self, sources: Sequence[Source], options: Mapping[str, object]) -> Job[bytes]: ...

def info(source: Source) -> dict[str, Any]: ...
