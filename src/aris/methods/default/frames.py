"""Orthonormal coordinates in which few inputs matter.

The network learns fastest where its answer is sparse. That is often so in the inputs as given.
When they are time series, it is so in their cosine transform along time instead.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from aris.core.arrays import Array, Indices

MOST_CHANNELS = 16
LEAST_STEPS = 8
MARGIN = 1.5  # how much more concentrated a transform must be to replace the inputs as given
SLOW_FREQUENCIES = 4  # the lowest of each channel, which move a system that integrates its inputs
LEAST_SLOPE = 0.3  # of the trend's peak, beside the means; a plain sum of inputs has none
LEAST_PEAK = 6.0  # times the trend's median size, which is four deviations of mere noise


@dataclass(frozen=True)
class Frame:
    """Read each row with this ``shape`` and transform it along ``axis``; None changes nothing.

    Attributes:
        is_slow: whether the robustness mostly follows the lowest frequencies.
    """

    shape: tuple[int, int] | None = None
    axis: int = 1
    is_slow: bool = False

    def enter(self, z: Array) -> Array:
        if self.shape is None:
            return z
        return fft.dct(z.reshape(-1, *self.shape), axis=self.axis, norm="ortho").reshape(z.shape)

    def leave(self, z: Array) -> Array:
        if self.shape is None:
            return z
        return fft.idct(z.reshape(-1, *self.shape), axis=self.axis, norm="ortho").reshape(z.shape)

    @property
    def frequencies(self) -> Indices:
        """Of each coordinate. It must have a ``shape``."""
        assert self.shape is not None
        return np.indices(self.shape)[self.axis - 1].ravel()

    def smoothed(self, z: Array) -> Array:
        """Only the slow part of each row."""
        return self.leave(self.enter(z) * (self.frequencies < SLOW_FREQUENCIES))


def frame_for(trend: Array) -> Frame:
    """The sparsest frame, and whether the ``trend`` lies in its lowest frequencies."""
    frame = sparsest_frame(trend)
    if frame.shape is None:
        return frame
    sizes, frequencies = np.abs(frame.enter(trend[None])[0]), frame.frequencies
    peaks_low = frequencies[sizes.argmax()] < SLOW_FREQUENCIES
    is_clear = sizes.max() > LEAST_PEAK * np.median(sizes)
    slopes = sizes[frequencies == 1].max() > LEAST_SLOPE * sizes.max()
    return replace(frame, is_slow=bool(peaks_low and is_clear and slopes))


def sparsest_frame(trend: Array) -> Frame:
    """The frame in which the vector ``trend`` has the largest sum of fourth powers."""
    d, frames = len(trend), [Frame()]
    for channels in range(1, min(MOST_CHANNELS, d // LEAST_STEPS) + 1):
        if d % channels == 0:
            frames += [Frame((d // channels, channels), 1), Frame((channels, d // channels), 2)]
    scores = np.array([(frame.enter(trend[None]) ** 4).sum() for frame in frames])
    scores[0] *= MARGIN
    return frames[np.argmax(scores)]
