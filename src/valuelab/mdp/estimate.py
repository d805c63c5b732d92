"""Figures that come from samples, each with its 95% interval."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

EPISODES_FOR_RARE_EVENTS = 3000  # These miss a 1-in-500 event once in 400 times.

_Z = 1.959964
_SIGNIFICANT = 3.5 / _Z  # In half intervals. Chance alone goes so far once in 4,000 times.


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @classmethod
    def certain(cls, figure: float) -> Self:
        return cls(figure, figure, figure)

    @classmethod
    def of_mean(cls, samples: ArrayLike) -> Self:
        """Student's interval, longer on the side of a long tail, as of a rare disaster (Johnson, 1978)."""
        from scipy.special import stdtrit

        sample = np.asarray(samples, float)
        if sample.size < 2 or not np.isfinite(sample).all():
            return cls(float(sample[0]) if sample.size == 1 else math.nan, math.nan, math.nan)
        if (width := float(np.ptp(sample))) <= 1e-12 * abs(sample[0]):
            return cls.certain(float(sample[0]))
        mean, count = float(sample.mean()), sample.size
        scaled = (sample - mean) / width  # Cubes of the largest rewards would overflow.
        spread = width * float(stdtrit(count - 1, 0.975) * scaled.std(ddof=1)) / count**0.5
        skew = width * (2 * _Z**2 + 1) / (6 * count) * float((scaled**3).sum() / (scaled**2).sum())
        return cls(mean, mean - spread + min(skew, 0), mean + spread + max(skew, 0))

    @classmethod
    def of_share(cls, samples: ArrayLike) -> Self:
        """The share that are true, with Wilson's interval, which has width even where all agree."""
        sample = np.asarray(samples, bool)
        share, shrinkage = float(sample.mean()), _Z**2 / sample.size
        centre = (share + shrinkage / 2) / (1 + shrinkage)
        spread = math.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
        return cls(share, min(share, max(centre - spread, 0.0)), max(share, min(centre + spread, 1.0)))

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def is_certain(self) -> bool:
        """Whether its interval is no wider than rounding."""
        return self.high - self.low <= 1e-9 * abs(self.mean)

    def including(self, *figures: float) -> Self:
        return self._replace(low=min(self.low, *figures), high=max(self.high, *figures))

    def sure_lead_over(self, other: "Estimate") -> float:
        """How far this exceeds an independent estimate beyond sampling error; 0 if not significantly."""
        margin = _SIGNIFICANT * math.hypot(self.mean - self.low, other.high - other.mean)
        rounding = 1e-7 * max(abs(self.mean), abs(other.mean))
        return max(self.mean - other.mean - margin - rounding, 0.0)
