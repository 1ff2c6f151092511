"""The one-dimensional integral in the density of a threshold-truncated proposal."""

import math

import numpy as np

from aris.core.arrays import Array
from aris.core.compiling import compiled
from aris.proposals.kernels.lanes import exp, fill, largest, load, maximum, total

TOLERANCE = 1e-4  # on the coarse rule; the fine rule, which is returned, is far better
MAX_PANELS = 200
NEGLIGIBLE = 20.0  # the integrand is dropped where it is e^-20 of a value that it takes

# Gauss-Legendre rules of 21 and 11 nodes share one set of lanes.
(_FINE, _FINE_WEIGHTS), (_COARSE, _COARSE_WEIGHTS) = map(np.polynomial.legendre.leggauss, (21, 11))
_RULE = np.array(
    [
        np.r_[_FINE, _COARSE],
        np.r_[_FINE_WEIGHTS, 0 * _COARSE_WEIGHTS],
        np.r_[_FINE_WEIGHTS, -_COARSE_WEIGHTS],
    ]
)

_kernel = compiled(error_model="numpy")


@_kernel
def _panel(
    low: float, high: float, centre: float, width: float, gate: Array, c: int
) -> tuple[float, float, float]:
    """Return ``(s, I, e)``: the integral over one panel is e^s (I ± e)."""
    half = 0.5 * (high - low)
    offset = (low + half) + half * load(_RULE, 0)  # from the centre, which keeps its digits
    peak = own = fill(-np.inf)
    for k in range(len(gate)):
        z = (offset + (centre - gate[k, 1])) * gate[k, 2]
        term = gate[k, 0] - 0.5 * z * z
        peak = maximum(peak, term)
        if k == c:
            own = term
    normaliser = fill(0.0)
    for k in range(len(gate)):
        z = (offset + (centre - gate[k, 1])) * gate[k, 2]
        normaliser = normaliser + exp(gate[k, 0] - 0.5 * z * z - peak)
    exponent = own - peak - (0.5 / width**2) * offset * offset
    scale = largest(exponent)
    values = half * exp(exponent - scale) / normaliser
    return scale, total(values * load(_RULE, 1)), abs(total(values * load(_RULE, 2)))


@_kernel
def _log_gate_bound(r: float, gate: Array, c: int) -> float:
    """log π_c(r), to within the logarithm of the number of components."""
    peak = -np.inf
    for k in range(len(gate)):
        peak = max(peak, gate[k, 0] - 0.5 * ((r - gate[k, 1]) * gate[k, 2]) ** 2)
    return gate[c, 0] - 0.5 * ((r - gate[c, 1]) * gate[c, 2]) ** 2 - peak


@_kernel
def log_gated_integral(centres: Array, width: float, upper: float, gate: Array, c: int) -> Array:
    """log ∫ exp(-(r - m)² / 2 width²) π_c(r) dr up to ``upper``, for each m in ``centres``.

    π_k(r) ∝ exp(a_k - ((r - b_k) p_k)² / 2), with rows ``(a_k, b_k, p_k)`` in ``gate``.
    Each integral has its own range and halves its worst panel until it converges, so a
    peak of any sharpness is resolved, next to ``upper`` or not.
    """
    result = np.empty(len(centres))
    panels = np.empty((MAX_PANELS + len(gate) + 2, 4))  # low, high, integral, error
    for n, centre in enumerate(centres):
        top = min(0.0, upper - centre)  # where the Gaussian factor is largest
        depth = NEGLIGIBLE - _log_gate_bound(centre + top, gate, c)
        reach = math.sqrt(top**2 + 2 * width**2 * depth)
        low, end = -reach, min(reach, upper - centre)
        count = 0
        while low < end:  # the first panels break where a factor peaks
            high = 0.0 if low < 0 < end else end
            for k in range(len(gate)):
                if low < gate[k, 1] - centre < high:
                    high = gate[k, 1] - centre
            panels[count, 0], panels[count, 1] = low, high
            count, low = count + 1, high
        scale, integral, fresh, worst = -np.inf, 0.0, 0, -1
        while count > 0:
            for i in range(count):
                if i >= fresh or i == worst:
                    own, value, error = _panel(panels[i, 0], panels[i, 1], centre, width, gate, c)
                    if own > scale:
                        shrink, scale = math.exp(scale - own), own
                        for j in range(max(i, fresh)):
                            panels[j, 2] *= shrink
                            panels[j, 3] *= shrink
                    factor = math.exp(own - scale)
                    panels[i, 2], panels[i, 3] = factor * value, factor * error
            integral, worst = 0.0, 0
            for i in range(count):
                integral += panels[i, 2]
                if panels[i, 3] > panels[worst, 3]:
                    worst = i
            if not panels[worst, 3] > TOLERANCE * integral or count >= MAX_PANELS:
                break
            middle = 0.5 * (panels[worst, 0] + panels[worst, 1])
            panels[count, 0], panels[count, 1] = middle, panels[worst, 1]
            panels[worst, 1] = middle
            fresh, count = count, count + 1
        result[n] = scale + np.log(integral)
    return result
