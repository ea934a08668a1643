"""Lists the samples of folders, tar shards and torchvision's datasets, without loading a picture."""

from __future__ import annotations

import json
import os
import tarfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .._errors import InvalidArgumentError
from .._native import Decode

_EXTENSIONS = {"jpg", "jpeg", "jpe", "jfif", "png", "webp", "gif", "bmp", "tif", "tiff"}
_LABEL_READERS: dict[str, Callable[[bytes], Any]] = {"cls": int, "txt": bytes.decode, "json": json.loads}


def _is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def _members_of(shard: str) -> Iterator[tuple[Decode, Any]]:
    """As in WebDataset, the files of a sample share their name up to its first dot."""
    pictures: list[tuple[str, Decode]] = []
    labels: dict[str, dict[str, Any]] = {}
    try:
        with tarfile.open(shard, "r:") as archive:
            for member in archive:
                folder, _, name = member.name.rpartition("/")
                stem, _, endings = name.partition(".")
                key, extension = f"{folder}/{stem}", endings.rpartition(".")[2].lower()
                if not (member.isfile() and stem):
                    continue
                if extension in _EXTENSIONS:
                    extent = (member.offset_data, member.offset_data + member.size)
                    pictures.append((key, Decode(shard, range=extent, name=f"{member.name!r} in {shard!r}")))
                elif extension in _LABEL_READERS and (file := archive.extractfile(member)):
                    labels.setdefault(key, {})[extension] = _LABEL_READERS[extension](file.read())
    except (tarfile.TarError, ValueError) as error:
        raise InvalidArgumentError(f"{shard!r} is no whole and uncompressed tar shard: {error}") from error
    for key, source in pictures:
        own = labels.get(key, {})
        yield source, next((own[extension] for extension in _LABEL_READERS if extension in own), None)


def _files_in(root: str) -> list[tuple[str, int]]:
    """In the order of torchvision's `ImageFolder`, with a class for each folder."""
    classes = sorted(entry.path for entry in os.scandir(root) if entry.is_dir())
    return [
        (os.path.join(folder, name), label)
        for label, top in enumerate(classes)
        for folder, _, names in sorted(os.walk(top, followlinks=True))
        for name in sorted(names)
        if name.rpartition(".")[2].lower() in _EXTENSIONS and not name.startswith("._")
    ]


def _is_image_folder(samples: Any) -> bool:
    """Whether its items are made as torchvision's `DatasetFolder` makes them."""
    return getattr(getattr(type(samples), "__getitem__", None), "__qualname__", "") == "DatasetFolder.__getitem__"


def transform_of(samples: Any) -> Any:
    """Return the one that an `ImageFolder` has been given."""
    if isinstance(samples, torch.utils.data.Subset):
        return transform_of(samples.dataset)
    return samples.transform if _is_image_folder(samples) else None


def listed(samples: Any) -> Sequence[Any] | None:
    """Return all samples, if that takes no loading."""
    if isinstance(samples, torch.utils.data.Subset):
        whole = listed(samples.dataset)
        return None if whole is None else [whole[index] for index in samples.indices]
    if _is_image_folder(samples):
        relabel = samples.target_transform or (lambda label: label)
        return [(path, relabel(label)) for path, label in samples.samples]
    if _is_path(samples):
        path = os.fspath(samples)
        return _files_in(path) if os.path.isdir(path) else list(_members_of(path))
    if not isinstance(samples, (list, tuple)):
        return None
    if all(_is_path(path) and os.fspath(path).endswith((".tar", ".tar.gz", ".tgz")) for path in samples):
        return [sample for shard in samples for sample in _members_of(os.fspath(shard))]
    return samples
