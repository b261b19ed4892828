"""The one meaning of an output's relative error.

Generated modules may include this file's text, so it imports only NumPy and the standard library.
"""

import numpy as np

Array = np.ndarray

EPS = float(np.finfo(float).eps)
NEAR_ZERO = 1e-6  # an output below this share of its size is small by cancellation or decay
ROUNDING = 4e-15  # no error is claimed to be a smaller share of an output's size
SAFETY = 10  # the true error is promised to be within this many times the estimate
TINY = 1e-290  # stands for a size of 0, so that 0/0 is 0
LOST_DIGITS = (
    "loses its digits to rounding in its own formula, by a difference of near-equal terms, or by a small divisor or a "
    "large factor where the profile has decayed. Rewrite it without that"
)


class ErrorScale:
    """What differences between outputs are measured against. No absolute number enters, so units do not matter."""

    def __init__(self, outputs: Array, sizes: Array | None = None) -> None:
        """The `sizes` are how much each output would change if the fields changed by their own; by default its own."""
        self.outputs, magnitudes = outputs, np.abs(outputs)
        self.sizes = magnitudes if sizes is None else sizes
        self.near_zero = magnitudes <= NEAR_ZERO * self.sizes
        self.any_near_zero = bool(np.count_nonzero(self.near_zero))
        # What a tolerance is a share of: each output itself or, if that is near zero, its size.
        self.units = (np.where(self.near_zero, self.sizes, magnitudes) if self.any_near_zero else magnitudes) + TINY

    def relative(self, differences: Array) -> Array:
        """Differences in `units`: the numbers to hold against a tolerance, or to compare two methods by."""
        return np.maximum(np.abs(differences) / self.units, ROUNDING)

    def is_zero(self, errors: Array) -> Array:
        """Which outputs cannot be told from zero, given their absolute errors."""
        return self.near_zero & (np.abs(self.outputs) <= SAFETY * np.maximum(errors, ROUNDING * self.sizes))

    def hidden(self, usable: float, largest: float) -> Array:
        """Which outputs of ordinary size a small divisor may hide in the rounding of fields up to the `largest`."""
        return ROUNDING * self.sizes > usable * np.maximum(np.abs(self.outputs), max(largest, 1))

    def stated(self, errors: Array) -> Array:
        """Absolute errors as a result states them: relative to each output, however small, unless it `is_zero`."""
        errors = np.maximum(errors, ROUNDING * self.units)
        if not self.any_near_zero:
            return errors / self.units
        return np.maximum(errors / (np.where(self.is_zero(errors), self.sizes, np.abs(self.outputs)) + TINY), ROUNDING)
