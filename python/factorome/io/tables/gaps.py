"""How a table says that a value is missing."""

import numpy as np

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")

# Among parsed numbers an empty cell is a NaN of its own kind, since it earns a warning and NA none.
_BLANK_BITS = np.uint64(0x7FF8_0000_0000_0001)
BLANK = float(_BLANK_BITS.view(np.float64))


def is_blank(numbers: np.ndarray) -> np.ndarray:
    """Which of these parsed numbers were empty cells."""
    return numbers.view(np.uint64) == _BLANK_BITS
