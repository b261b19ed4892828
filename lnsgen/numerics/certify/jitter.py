"""Monte Carlo arithmetic: a formula is evaluated again with the result of every operation rounded at random.

Generated modules may include this file's text, so it imports only NumPy and the standard library.
"""

from typing import Any

import numpy as np

JITTER = 2 * float(np.finfo(float).eps)  # the least change that every number can take
TRIALS = 6


class Jitter:
    """It makes the arrays that round so. As in true arithmetic, the same operation always rounds the same way."""

    def __init__(self, seed: int = 0) -> None:
        random, errors = np.random.default_rng(seed), dict[Any, np.ndarray]()

        class Jittered(np.ndarray):
            def __array_wrap__(self, result: Any, context: Any = None, *_: Any) -> Any:
                result = np.asarray(result)
                if result.dtype.kind == "f":
                    key = result.shape, context and (context[0], *(np.asarray(x).tobytes() for x in context[1]))
                    result = result * (1 + JITTER * errors.setdefault(key, random.uniform(-1, 1, result.shape)))
                return result.view(Jittered)

        self._kind = Jittered

    def once(self, values: Any) -> Any:
        return np.array(values, float).view(self._kind)

    def trials(self, values: Any) -> Any:
        """With a last axis for the trials."""
        return self.once(np.repeat(np.asarray(values, float)[..., None], TRIALS, axis=-1))


def spread(jittered: Any, plain: Any) -> np.ndarray:
    """The largest distance of the trials from the plain result."""
    distances = np.abs(np.asarray(jittered) + np.zeros(TRIALS) - np.asarray(plain)[..., None])
    return np.nan_to_num(distances, posinf=0).max(-1)
