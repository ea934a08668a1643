"""Looks into folders and into torch's datasets, without loading a picture."""

from __future__ import annotations

import copy
import os
from collections.abc import Sequence
from typing import Any

from torch.utils.data import ConcatDataset, Subset

from .._errors import InvalidArgumentError
from ._shards import EXTENSIONS, samples_in


def _is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def _files_in(root: str) -> list[tuple[str, int]]:
    """In the order of torchvision's `ImageFolder`, with a class for each folder."""
    classes = sorted(entry.path for entry in os.scandir(root) if entry.is_dir())
    return [
        (os.path.join(folder, name), label)
        for label, top in enumerate(classes)
        for folder, _, names in sorted(os.walk(top, followlinks=True))
        for name in sorted(names)
        if name.rpartition(".")[2].lower() in EXTENSIONS and not name.startswith("._")
    ]


def _works_as(samples: Any, kind: str) -> bool:
    """Whether it is of that class, or of a subclass that makes its items in the same way."""
    methods = [getattr(type(samples), name, None) for name in ("__getitem__", "__len__")]
    return all(getattr(method, "__qualname__", "").startswith(f"{kind}.") for method in methods)


def transform_of(samples: Any) -> Any:
    """Return the one that a dataset has been given."""
    if isinstance(samples, Subset):
        return transform_of(samples.dataset)
    if isinstance(samples, ConcatDataset):
        transforms = [transform_of(part) for part in samples.datasets]
        if any(repr(other) != repr(transforms[0]) for other in transforms):
            raise InvalidArgumentError("the joined datasets have different transforms; give the loader one for all")
        return transforms[0]
    return getattr(samples, "transform", None)


def _unchanged(picture: Any) -> Any:
    return picture


def without_transform(dataset: Any) -> Any:
    """Return a copy that leaves its `transform` to the loader."""
    if not isinstance(dataset, (Subset, ConcatDataset)) and transform_of(dataset) is None:
        return dataset
    bare = copy.copy(dataset)
    if isinstance(dataset, Subset):
        bare.dataset = without_transform(dataset.dataset)
    elif isinstance(dataset, ConcatDataset):
        bare.datasets = [without_transform(part) for part in dataset.datasets]
    else:
        bare.transform = _unchanged
        # torchvision's datasets also keep it in there.
        if hasattr(getattr(dataset, "transforms", None), "transform"):
            bare.transforms = without_transform(dataset.transforms)
    return bare


def listed(samples: Any) -> Sequence[Any] | None:
    """Return all samples, if that takes no loading."""
    if _works_as(samples, "Subset"):
        whole = listed(samples.dataset)
        return None if whole is None else [whole[index] for index in samples.indices]
    if _works_as(samples, "ConcatDataset"):
        parts = [listed(part) for part in samples.datasets]
        return None if None in parts else [sample for part in parts for sample in part or ()]
    if _works_as(samples, "DatasetFolder") and getattr(samples.loader, "__module__", "").startswith("torchvision"):
        relabel = samples.target_transform or _unchanged
        return [(path, relabel(label)) for path, label in samples.samples]
    if _is_path(samples):
        path = os.fspath(samples)
        return _files_in(path) if os.path.isdir(path) else samples_in(path)
    if not isinstance(samples, (list, tuple)):
        return None
    if all(_is_path(path) and os.fspath(path).endswith((".tar", ".tar.gz", ".tgz")) for path in samples):
        return [sample for shard in samples for sample in samples_in(os.fspath(shard))]
    return samples
