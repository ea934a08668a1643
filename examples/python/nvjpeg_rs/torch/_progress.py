"""Where a loader stands, and its saved state."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._errors import InvalidArgumentError

_VERSION = 1


@dataclass
class Progress:
    """It is the same on every rank, so one rank's state serves them all."""

    seed: int
    shuffle: bool
    length: int | None
    epoch: int = 0
    consumed: int = 0
    """The epoch's samples that have been yielded, by all ranks together."""
    iterable: Any = None
    """The state of an iterable that has one, after those."""

    def start(self, epoch: int) -> None:
        """Go to the start of `epoch`."""
        self.epoch, self.consumed, self.iterable = epoch, 0, None

    def seed_for(self, purpose: str) -> int:
        """Return 64 bits that depend on the seed and the epoch alone."""
        digest = hashlib.blake2b(f"{purpose} {self.seed} {self.epoch}".encode(), digest_size=8).digest()
        return int.from_bytes(digest, "little")

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, which `torch.load` takes with `weights_only`."""
        return {"version": _VERSION, **vars(self)}

    def load(self, state: Mapping[str, Any]) -> None:
        """Go to where `to_dict` was called."""
        version = state.get("version")
        if version != _VERSION:
            raise InvalidArgumentError(f"the state has version {version!r}, and this loader reads version {_VERSION}")
        for name in ("length", "shuffle"):
            own = getattr(self, name)
            if state[name] != own:
                raise InvalidArgumentError(f"the state is of a loader whose {name} was {state[name]}, not {own}")
        for name in ("seed", "epoch", "consumed", "iterable"):
            setattr(self, name, state[name])
