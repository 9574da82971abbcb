"""Overviews and statistics from the squares of a raster that hold data. GDAL's own would visit the empty ones too."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

SIDE = 512
Squares = set[tuple[int, int]]
"""The rows and columns of squares of `SIDE` cells."""


def squares_of(window: Window) -> Squares:
    rows, columns = (range(start // SIDE, (stop - 1) // SIDE + 1) for start, stop in window.toranges())
    return set(product(rows, columns))


def read_squares(raster: DatasetReader, squares: Squares, band: int) -> Iterator[tuple[Window, np.ndarray]]:
    for row, column in sorted(squares):
        window = Window(column * SIDE, row * SIDE, SIDE, SIDE).crop(*raster.shape)
        yield window, raster.read(band, window=window)


def halved(values: np.ndarray) -> np.ndarray:
    """For floats, the mean of the cells with data in each two by two; for class codes, the first."""
    if values.dtype.kind != "f":
        return values[::2, ::2]
    values = np.pad(values, [(0, side % 2) for side in values.shape], constant_values=np.nan)
    known = ~np.isnan(values)
    pairs = (part[::2] + part[1::2] for part in (np.where(known, values / 4, 0), known.view(np.uint8)))
    quarters, counts = (part[:, ::2] + part[:, 1::2] for part in pairs)
    with np.errstate(invalid="ignore"):
        return quarters / (counts / np.float32(4))


def statistics(parts: Iterable[np.ndarray], nodata: float, cells: int) -> dict[str, float]:
    """The tags in which GDAL keeps a band's statistics; none for a band without any value."""
    known = (part[np.isfinite(part) & (part != nodata)].astype(float) for part in parts)
    rows = [(len(part), part.min(), part.max(), part.mean(), part.var()) for part in known if len(part)]
    if not rows:
        return {}
    counts, lows, highs, means, variances = np.transpose(rows)
    mean = np.average(means, weights=counts)
    deviation = np.sqrt(np.average(variances + (means - mean) ** 2, weights=counts))
    found = {"MINIMUM": lows.min(), "MAXIMUM": highs.max(), "MEAN": mean, "STDDEV": deviation}
    found["VALID_PERCENT"] = 100 * counts.sum() / cells
    return {f"STATISTICS_{name}": float(value) for name, value in found.items()}
