"""Colour spaces. Each function takes (..., 3) integers 0-255."""

import numpy as np

from colorpoly.features.arithmetic import Numbers

_YUV_THOUSANDTHS = np.array([[299, 587, 114], [-169, -331, 500], [500, -419, -81]])
_XYZ = (
    (0.4124564, 0.3575761, 0.1804375),
    (0.2126729, 0.7151522, 0.0721750),
    (0.0193339, 0.1191920, 0.9503041),
)
_WHITE = (0.95047, 1.0, 1.08883)
_LINEAR = np.array(
    [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in np.arange(256) / 255]
)


def _channels(rgb: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    return rgb[..., 0], rgb[..., 1], rgb[..., 2]


def _extremes(rgb: Numbers) -> tuple[Numbers, Numbers]:
    r, g, b = _channels(rgb)
    return np.maximum(np.maximum(r, g), b), np.minimum(np.minimum(r, g), b)


def warmth(rgb: Numbers) -> Numbers:
    """Red less blue, in units of 1/255."""
    return np.asarray(rgb[..., 0] - rgb[..., 2])


def chroma(rgb: Numbers) -> Numbers:
    """The largest channel less the smallest, in units of 1/255."""
    high, low = _extremes(rgb)
    return np.asarray(high - low)


def lightness(rgb: Numbers) -> Numbers:
    """HSL lightness, in units of 1/510."""
    high, low = _extremes(rgb)
    return np.asarray(high + low)


def saturation(rgb: Numbers) -> Numbers:
    """One division of small integers, so comparing two of these is exact."""
    return np.asarray(chroma(rgb) / np.maximum(255 - np.abs(lightness(rgb) - 255), 1))


def hue(rgb: Numbers) -> Numbers:
    r, g, b = _channels(rgb)
    high, low = _extremes(rgb)
    span = np.maximum(high - low, 1)
    sixths = np.where(high == r, g - b, np.where(high == g, b - r + 2 * span, r - g + 4 * span))
    return np.asarray(np.where(sixths < 0, sixths + 6 * span, sixths) / (6 * span))


def hsl(rgb: Numbers) -> Numbers:
    return np.stack([hue(rgb), saturation(rgb), lightness(rgb) / 510], axis=-1)


def yuv(rgb: Numbers) -> Numbers:
    return np.asarray(rgb @ _YUV_THOUSANDTHS.T / 255_000)


def lab(rgb: Numbers) -> Numbers:
    """CIE L*a*b* under D65."""
    r, g, b = (_LINEAR[channel] for channel in _channels(rgb))
    xyz = ((kr * r + kg * g + kb * b) / white for (kr, kg, kb), white in zip(_XYZ, _WHITE, strict=True))
    x, y, z = (np.where(t > 0.008856, np.cbrt(t), 7.787 * t + 16 / 116) for t in xyz)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def cube_index(rgb: Numbers, width: int) -> Numbers:
    """Which cube of that width holds the colour; red is the most significant."""
    r, g, b = _channels(rgb // width)
    per_side = 256 // width
    return np.asarray((r * per_side + g) * per_side + b)
