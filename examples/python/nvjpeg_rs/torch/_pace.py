"""How far a loader runs ahead."""

# That keeps a large GPU busy.
_MOST_PICTURES = 2560
_MOST_BYTES = 2 << 30
# After so many batches that came in time, one fewer is tried. Each failure of that doubles it.
_FIRST_PATIENCE = 32
# Enough for many times what a model takes.
_FRUGAL_WORKING_BYTES = 64 << 20


class Pace:
    """Runs one batch ahead of a consumer that is slower than the codec, and further only if that keeps it waiting."""

    def __init__(self, batch_size: int, fixed: int | None) -> None:
        self.batches = 1 if fixed is None else fixed
        self._is_fixed = fixed is not None
        self._most = max(2, _MOST_PICTURES // batch_size)
        self._in_time = 0
        self._patience = _FIRST_PATIENCE
        self._is_trying_fewer = False

    @property
    def working_bytes(self) -> int | None:
        """What the codec needs of the GPU at this pace, or `None` for all that it can use."""
        return _FRUGAL_WORKING_BYTES if self.batches == 1 and not self._is_fixed else None

    def note(self, was_late: bool, batch_bytes: int) -> None:
        """Take note of a batch that has been finished."""
        if self._is_fixed:
            return
        self._in_time = 0 if was_late else self._in_time + 1
        if was_late:
            self.batches += 1
            self._patience *= 2 if self._is_trying_fewer else 1
            self._is_trying_fewer = False
        elif self._in_time % self._patience == 0 and self.batches > 1:
            self.batches -= 1
            self._is_trying_fewer = True
        self.batches = min(self.batches, self._most, max(2, _MOST_BYTES // max(1, batch_bytes)))
