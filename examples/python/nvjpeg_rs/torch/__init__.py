"""A loader for PyTorch, in the place of a `DataLoader`. This module alone needs torch."""

from ._loader import Loader
from ._masks import Mask

__all__ = ["Loader", "Mask"]
