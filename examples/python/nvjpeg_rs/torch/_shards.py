"""Lists the samples of a tar shard, and reads their labels."""

from __future__ import annotations

import json
import tarfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._errors import InvalidArgumentError
from .._native import Decode
from .._sources import Unreadable

# Also of some pictures that cannot be decoded, so that each is an error and is not passed over.
EXTENSIONS = {
    "jpg",
    "jpeg",
    "jpe",
    "jfif",
    "png",
    "webp",
    "gif",
    "bmp",
    "tif",
    "tiff",
    "ppm",
    "pgm",
    "avif",
    "heic",
    "jxl",
}
_LABEL_READERS: dict[str, Callable[[bytes], Any]] = {"cls": int, "txt": bytes.decode, "json": json.loads}


class _Member(NamedTuple):
    name: str
    stem: str
    """Its name without the extension."""
    extension: str
    extent: tuple[int, int]


def _groups_in(archive: tarfile.TarFile) -> Iterator[list[_Member]]:
    """As in WebDataset, a sample's files share their name up to its first dot; or else, as `cat.1.jpg`, up to its last."""
    groups: dict[tuple[str, str, int], list[_Member]] = defaultdict(list)
    repeats: Counter[str] = Counter()
    for info in archive:
        folder, _, name = info.name.rpartition("/")
        stem, _, extension = info.name.rpartition(".")
        if info.isfile() and not name.startswith("."):
            member = _Member(info.name, stem, extension.lower(), (info.offset_data, info.offset_data + info.size))
            groups[folder, name.partition(".")[0], repeats[info.name]].append(member)
            repeats[info.name] += 1
    for group in groups.values():
        stems = Counter(member.stem for member in group if member.extension in EXTENSIONS)
        if stems.total() == 1:
            yield group
            continue
        parts = defaultdict(list)
        for member in group:
            parts[member.stem].append(member)
        for stem, count in stems.items():
            if count > 1 or stem.rpartition(".")[0] in stems:
                raise InvalidArgumentError(
                    f"the sample of {stem!r} has several pictures; list the one that is meant yourself"
                )
            yield parts[stem]


def samples_in(shard: str) -> list[tuple[Any, Any]]:
    """The labels are the members of one kind: `.cls` if it has any, or else `.txt`, or else `.json`."""
    with open(shard, "rb") as file:
        try:
            with tarfile.open(fileobj=file, mode="r:") as archive:
                groups = list(_groups_in(archive))
                # It stops at a header that is broken as it does at the end.
                file.seek(archive.offset)
                if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError(f"it is damaged or cut off after {archive.offset} bytes")
        except tarfile.TarError as error:
            raise InvalidArgumentError(f"{shard!r} is no whole and uncompressed tar shard: {error}") from error
        present = {member.extension for group in groups for member in group}
        kind = next((extension for extension in _LABEL_READERS if extension in present), None)

        def sample_of(group: list[_Member]) -> tuple[Any, Any]:
            picture = next(member for member in group if member.extension in EXTENSIONS)
            name = f"{picture.name!r} in {shard!r}"
            source = Decode(shard, range=picture.extent, name=name)
            if kind is None:
                return source, None
            try:
                start, end = next(member.extent for member in group if member.extension == kind)
                file.seek(start)
                return source, _LABEL_READERS[kind](file.read(end - start))
            except (StopIteration, ValueError):
                return Unreadable(f"{name} has no .{kind} that can be read"), None

        return [sample_of(group) for group in groups]
