"""The one pass over the sources, which counts cells and classes and may store the stack on its way."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from resurvey.data.layers import Layer
from resurvey.data.sources import Sources
from resurvey.errors import InputError
from resurvey.parallel import ordered_map
from resurvey.progress import with_progress

MOST_CLASSES = 500


@dataclass(frozen=True, eq=False)
class Census:
    """Counts over some cells. A cell is valid if it lies in the area and every layer has data there.

    lost: (p,) cells of the area where a layer has no data. lost_alone: those of them where all others have.
    low, high: (p,) over the valid cells. classes: valid cells by code, for each class layer's position.
    """

    area_count: int
    valid_count: int
    valid_area: float
    lost: np.ndarray
    lost_alone: np.ndarray
    low: np.ndarray
    high: np.ndarray
    classes: dict[int, Counter[int]]

    def __add__(self, other: "Census") -> "Census":
        return Census(
            self.area_count + other.area_count,
            self.valid_count + other.valid_count,
            self.valid_area + other.valid_area,
            self.lost + other.lost,
            self.lost_alone + other.lost_alone,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            {layer: counts + other.classes[layer] for layer, counts in self.classes.items()},
        )


@dataclass(frozen=True, eq=False)
class Block:
    """A window with valid cells.

    values: (p, rows, columns), NaN off the valid cells. packed: (p, n) at the n valid `cells`.
    """

    window: Window
    valid: np.ndarray
    values: np.ndarray
    cells: np.ndarray
    packed: np.ndarray
    census: Census


Visitor = Callable[[Block], Callable[[], None]]
"""Works on a block in any thread, and returns the part that must be done in order."""


def take_census(sources: Sources, visit: Visitor | None = None) -> Census:
    """Read every block that touches the area. Stops if no cell is valid."""

    def work(window: Window) -> tuple[Census, Callable[[], None] | None] | None:
        inside = sources.inside(window)
        if not inside.any():
            return None
        block = _block(sources, window, inside)
        return block.census, visit(block) if visit and len(block.cells) else None

    sources.prepare()
    windows = list(sources.grid.windows(sources.block))
    results: Iterator = with_progress(ordered_map(work, windows), len(windows), "block")
    total = None
    for census, finish in filter(None, results):
        total = census if total is None else total + census
        _check_classes(total.classes, sources.layers)
        if finish:
            finish()
    return _checked(total, sources)


def _block(sources: Sources, window: Window, inside: np.ndarray) -> Block:
    values = sources.read(window)
    gaps = np.isnan(values)
    lost, lost_alone = np.zeros((2, len(values)), dtype=np.int64)
    valid = inside
    if gaps.any():
        gaps &= inside
        gap_counts = gaps.sum(axis=0, dtype=np.uint16)
        valid, single = inside & (gap_counts == 0), gap_counts == 1
        lost[:] = [np.count_nonzero(gap) for gap in gaps]
        lost_alone[:] = [np.count_nonzero(gap & single) for gap in gaps]
    cells, packed = sources.grid.cells(window)[valid], pack(values, valid)
    if len(cells) < valid.size:
        np.copyto(values, np.nan, where=~valid)
    classes = {index: _codes(packed[index]) for index, layer in enumerate(sources.layers) if layer.categorical}
    _check_classes(classes, sources.layers)
    extremes = packed.min(axis=1, initial=np.inf), packed.max(axis=1, initial=-np.inf)
    area = float(sources.grid.cell_areas(cells).sum())
    census = Census(int(np.count_nonzero(inside)), len(cells), area, lost, lost_alone, *extremes, classes)
    return Block(window, valid, values, cells, packed, census)


def pack(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """(p, n) the values of the valid cells, from (p, rows, columns)."""
    flat = values.reshape(len(values), valid.size)
    return flat if valid.all() else flat.take(np.flatnonzero(valid), axis=1)


def _codes(values: np.ndarray) -> Counter[int]:
    codes, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(map(int, codes), map(int, counts), strict=True)))


def _check_classes(classes: dict[int, Counter[int]], layers: list[Layer]) -> None:
    for index, counts in classes.items():
        if len(counts) > MOST_CLASSES:
            raise InputError(
                f"The class layer '{layers[index].name}' ({layers[index].path}) has more than {MOST_CLASSES} classes, "
                "the limit. Group them, or remove `categorical` if it holds a quantity."
            )


def _checked(census: Census | None, sources: Sources) -> Census:
    if census is None:
        raise InputError(
            f"No cell centre of the grid lies in the area ({sources.area and sources.area.path}). Check the file, or "
            f"set a `grid.resolution` finer than {sources.grid.transform.a:g}."
        )
    if census.valid_count == 0:
        losses = sorted(zip(census.lost, sources.layers, strict=True), key=lambda loss: -loss[0])
        listed = "; ".join(f"'{layer.name}' ({layer.path}) loses {lost:,}" for lost, layer in losses[:10] if lost)
        raise InputError(
            f"No cell has data in every layer. Of {census.area_count:,} cells, {listed}. Remove or fill these layers; "
            "if they are tiles of one mosaic, join them first, such as with gdalbuildvrt."
        )
    return census
