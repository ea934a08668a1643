"""How far a loader runs ahead."""

# That keeps a large GPU busy.
_MOST_PICTURES = 2560
_MOST_BYTES = 2 << 30
# After so many batches that came in time, one fewer is tried.
_PATIENCE = 64


class Pace:
    """Runs one batch ahead of a consumer that is slower than the codec, and further only if that keeps it waiting."""

    def __init__(self, batch_size: int, fixed: int | None) -> None:
        self.batches = 1 if fixed is None else fixed
        self._is_fixed = fixed is not None
        self._most = max(2, _MOST_PICTURES // batch_size)
        self._in_time = 0

    def note(self, was_late: bool, batch_bytes: int) -> None:
        """Take note of a batch that has been finished."""
        if self._is_fixed:
            return
        self._in_time = 0 if was_late else self._in_time + 1
        if was_late:
            self.batches += 1
        elif self._in_time % _PATIENCE == 0:
            self.batches -= 1
        self.batches = max(1, min(self.batches, self._most, _MOST_BYTES // max(1, batch_bytes)))
