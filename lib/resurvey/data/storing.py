"""Writing the stack, with all that one pass over the sources can give: components, a sample of cells, an overview."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from rasterio.io import DatasetWriter
from threadpoolctl import threadpool_limits

from resurvey.config.covariates import Area, Covariate, GridSettings
from resurvey.config.covariates import Components as ComponentSettings
from resurvey.data.census import Block, Census, take_census
from resurvey.data.components import Components, Moments
from resurvey.data.draws import Draw
from resurvey.data.inventory import inspect
from resurvey.data.rasters import plain_tiff, writing
from resurvey.data.sources import BLOCK_STEP, Sources
from resurvey.data.stack import STORED_BLOCK, Stack, coarse
from resurvey.files import atomic, remove, write_json

DOMAIN_SIZE = 50_000
OVERVIEW_SIDE = 1000
STORAGE = ("float32", np.nan)


def store_stack(
    covariates: Mapping[str, Covariate],
    area: Area | None,
    grid: GridSettings,
    settings: ComponentSettings,
    folder: Path,
    keep_constant: bool = False,
) -> Stack:
    """Write `stack.tif`, `domain.npz` and, last, `stack.json`.

    keep_constant: for a model fitted elsewhere, which needs its layers even where they do not vary.
    """
    remove(folder / "stack.json")
    writer = _Writer(folder / "stack.tif")
    with threadpool_limits(1), writing(writer.path):
        inventory = inspect(covariates, area, grid, writer.write, keep_constant)
        components = Components.of(writer.moments, inventory.names, settings)
        cells, values = writer.draw.result()
        with atomic(folder / "domain.npz") as partial:
            np.savez(partial, cells=cells, values=values, occupied=writer.occupied)
        write_json(folder / "stack.json", inventory.summary() | {"components": components.to_json()})
    return Stack.open(folder)


class _Writer:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, sources: Sources) -> Census:
        grid, names = sources.grid, sources.names or ("area",)
        self.moments = Moments([], 0, np.empty(0), np.empty((0, 0)))
        self.draw = Draw(DOMAIN_SIZE, seed=0)
        self.occupied = np.zeros((-(-grid.height // BLOCK_STEP), -(-grid.width // BLOCK_STEP)), dtype=bool)
        longest = max(grid.height, grid.width)
        steps = [step for step in (64, 32, 16, 8, 4) if longest / step >= OVERVIEW_SIDE]
        overview = self.path.with_name(f"{self.path.name}.ovr")
        remove(overview)
        with ExitStack() as files:
            self._rasters: dict[int, DatasetWriter] = {}
            for step, path in zip([1, *steps], [self.path, overview], strict=False):
                part = grid.coarser(step)
                partial = files.enter_context(atomic(path))
                self._rasters[step] = files.enter_context(plain_tiff(partial, part, len(names), STORAGE, STORED_BLOCK))
            self._rasters[1].descriptions = names
            self._rasters[1].units = [layer.unit for layer in sources.layers] or [""]
            return take_census(sources, self._visit)

    def _visit(self, block: Block) -> Callable[[], None]:
        moments = Moments.of(block.packed, {layer: sorted(codes) for layer, codes in block.census.classes.items()})
        drawn = self.draw.shortlist(block.cells)
        values = block.values if len(block.values) else np.where(block.valid, np.float32(1), np.float32("nan"))[None]
        occupied = block.valid
        for axis in (0, 1):
            occupied = np.logical_or.reduceat(occupied, np.arange(0, occupied.shape[axis], BLOCK_STEP), axis)

        def finish() -> None:
            self.moments += moments
            self.draw.add(block.cells[drawn], block.packed[:, drawn].T, len(block.cells))
            self.occupied[coarse(block.window, BLOCK_STEP).toslices()] = occupied
            for step, raster in self._rasters.items():
                raster.write(_thinned(values, step), window=coarse(block.window, step))

        return finish


def _thinned(values: np.ndarray, step: int) -> np.ndarray:
    """The middle cell of every square of `step` cells."""
    rows, columns = (np.minimum(np.arange(0, size, step) + step // 2, size - 1) for size in values.shape[1:])
    return values if step == 1 else values[:, rows[:, None], columns]
