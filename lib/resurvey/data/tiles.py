"""The one tile loop: valid cells go to a callable, and what it returns becomes rasters with the stack's mask."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar
from urllib.parse import quote

import numpy as np
from rasterio.windows import Window

from resurvey.data.grid import Grid
from resurvey.data.pyramids import Squares, squares_of
from resurvey.data.rasters import RasterInfo, plain_tiff, scratch, write_cog, writing
from resurvey.data.stack import TILE, Stack
from resurvey.errors import InputError
from resurvey.files import atomic, remove
from resurvey.parallel import ordered_map
from resurvey.points import Points
from resurvey.progress import with_progress

Result = TypeVar("Result")
Layers = Callable[[Points], Mapping[str, np.ndarray]]
"""From the n cells of a tile to {file name: (n,) or (n, bands)}."""
Piece = tuple[tuple[int, int, int, int], np.ndarray, np.ndarray]
"""A tile of one raster: its window, its mask in bits, and the (n, bands) values of its valid cells."""


def stream(
    stack: Stack, work: Callable[[Points], Result], tile: int = TILE, shard: tuple[int, int] = (0, 1)
) -> Iterator[tuple[Window, Points, Result]]:
    """Run `work` on the valid cells of each tile, on all threads, and yield in order. Empty tiles are skipped.

    shard: (i, n) takes every n-th tile from the i-th, counting from 0, so that shards get equal work.
    """

    def run(window: Window) -> tuple[Window, Points, Result] | None:
        points = stack.read(window)
        return (window, points, work(points)) if len(points) else None

    windows = stack.windows(tile)[shard[0] :: shard[1]]
    yield from filter(None, with_progress(ordered_map(run, windows), len(windows), "tile"))


def write_shard(stack: Stack, work: Layers, folder: Path, tile: int = TILE, shard: tuple[int, int] = (0, 1)) -> None:
    """Store one shard's results in `folder`, which appears only when it is whole."""
    remove(folder)
    with writing(folder), atomic(folder) as partial, ExitStack() as opened:
        partial.mkdir()
        files: dict[str, BinaryIO] = {}
        for name, piece in _computed(stack, work, tile, shard):
            if name not in files:
                files[name] = opened.enter_context(_piece(partial, name).open("wb"))
            pickle.dump(piece, files[name], protocol=pickle.HIGHEST_PROTOCOL)


def assemble(stack: Stack, shards: Sequence[Path], rasters: Mapping[str, RasterInfo], destination: Path) -> None:
    """Join the shards into one Cloud-Optimized GeoTIFF for each name, under `destination`."""

    def join(name: str) -> None:
        _write(stack.grid, _stored(shards, name, stack.valid_count), rasters[name], destination / name)

    list(with_progress(ordered_map(join, rasters), len(rasters), "raster"))


def write_rasters(
    stack: Stack, work: Layers, rasters: Mapping[str, RasterInfo], destination: Path, tile: int = TILE
) -> None:
    """Compute and write rasters in one job. A single one needs no shard, and gets all threads for compression."""
    first = next(iter(rasters))
    if len(rasters) == 1:
        pieces = (piece for name, piece in _computed(stack, work, tile) if name == first)
        _write(stack.grid, pieces, rasters[first], destination / first)
        return
    with scratch(destination / f"shard-{Path(first).name}") as folder:
        write_shard(stack, work, folder / "shard", tile)
        assemble(stack, [folder / "shard"], rasters, destination)


def _computed(stack: Stack, work: Layers, tile: int, shard: tuple[int, int] = (0, 1)) -> Iterator[tuple[str, Piece]]:
    for window, points, layers in stream(stack, work, tile, shard):
        mask = np.packbits(_mask(stack.grid, window, points.extras["cell"]))
        for name, values in layers.items():
            yield name, (window.flatten(), mask, np.asarray(values, dtype=np.float32).reshape(len(points), -1))


def _piece(folder: Path, name: str) -> Path:
    return folder / f"{quote(name, safe='')}.pickle"


def _mask(grid: Grid, window: Window, cells: np.ndarray) -> np.ndarray:
    mask = np.full((window.height, window.width), len(cells) == window.height * window.width)
    if not mask[0, 0]:
        rows, columns = np.divmod(cells, grid.width)
        mask[rows - window.row_off, columns - window.col_off] = True
    return mask


def _stored(shards: Sequence[Path], name: str, cells: int) -> Iterator[Piece]:
    """One raster's pieces, which must hold this many cells."""
    count = 0
    for path in filter(Path.exists, (_piece(shard, name) for shard in shards)):
        with path.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
            while True:
                piece = pickle.load(file)
                count += len(piece[2])
                yield piece
    if count != cells:
        folders = ", ".join(map(str, shards))
        raise InputError(f"The shards of {name} hold {count:,} of {cells:,} cells. Delete {folders} and run again.")


def _write(grid: Grid, pieces: Iterator[Piece], info: RasterInfo, path: Path) -> None:
    (kind, nodata), bands = info.storage, max(len(info.bands), 1)
    squares: Squares = set()
    with writing(path), scratch(path) as folder:
        with plain_tiff(folder / "plain.tif", grid, bands, info.storage, (256, 256)) as raster:
            for (left, top, width, height), bits, values in pieces:
                mask = np.unpackbits(bits, count=width * height).view(bool)
                tile = np.full((bands, len(mask)), nodata, dtype=kind)
                for band, column in zip(tile, values.T, strict=True):
                    band[mask] = np.nan_to_num(column, nan=nodata) if info.classes else column
                window = Window(left, top, width, height)
                raster.write(tile.reshape(bands, height, width), window=window)
                squares |= squares_of(window)
        write_cog(folder / "plain.tif", grid, squares, path, info)
