"""GeoTIFF files: reading from several threads, and writing ones that are whole and open well in a GIS."""

import colorsys
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from errno import EDQUOT, ENOSPC
from pathlib import Path
from shutil import disk_usage
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.env import set_gdal_config
from rasterio.errors import RasterioError
from rasterio.windows import Window

from resurvey.data.grid import Grid
from resurvey.data.pyramids import Squares, halved, read_squares, statistics
from resurvey.errors import InputError
from resurvey.files import remove, write_text
from resurvey.parallel import thread_count

CACHE_BYTES = 192 * 2**20
COG_BLOCK = 512
# Okabe and Ito's colours, then Paul Tol's muted ones: both are made for colour-blind readers.
COLOURS = bytes.fromhex("E69F00 56B4E9 009E73 F0E442 0072B2 D55E00 CC79A7 332288 999933 882255 44AA99 DDCC77 117733")
SAFE_COLOURS = 8


@dataclass(frozen=True)
class RasterInfo:
    """What a raster tells a GIS. With `classes`, names by code, it holds integers and has a colour table.

    compression: every program reads deflate; zstd is three times as fast.
    """

    description: str
    unit: str = ""
    bands: Sequence[str] = ()
    classes: Mapping[int, str] = field(default_factory=dict)
    compression: str = "deflate"

    @property
    def storage(self) -> tuple[str, float]:
        """The data type and its nodata value."""
        if not self.classes:
            return "float32", np.nan
        if min(self.classes) < 0 or max(self.classes) >= 65535:
            return "int32", -(2**31)
        return ("uint8", 255) if max(self.classes) < 255 else ("uint16", 65535)


class Handles:
    """Open copies of one raster. GDAL lets only one thread at a time use each."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        self._idle: list[rasterio.DatasetReader] = []

    def __reduce__(self) -> tuple[type, tuple[str | Path]]:
        return Handles, (self.path,)

    @contextmanager
    def borrowed(self) -> Iterator[rasterio.DatasetReader]:
        try:
            raster = self._idle.pop()
        except IndexError:
            limit_cache()
            raster = rasterio.open(self.path)
        try:
            yield raster
        finally:
            self._idle.append(raster)


def limit_cache() -> None:
    """GDAL would take 5% of the machine's memory for blocks that are read only once."""
    if "GDAL_CACHEMAX" not in os.environ:
        set_gdal_config("GDAL_CACHEMAX", CACHE_BYTES)


def class_colours(cells: Sequence[float]) -> list[tuple[int, ...]]:
    """Red, green and blue from 0 to 255 for classes of these sizes. The largest get the colours that differ most."""
    largest = np.argsort(-np.asarray(cells), kind="stable")
    order = np.concatenate([np.sort(largest[:SAFE_COLOURS]), largest[SAFE_COLOURS:]])
    palette = _palette(len(cells))
    return [palette[place] for place in np.argsort(order)]


def _class_cells(raster: rasterio.io.DatasetWriter, codes: Sequence[int]) -> list[int]:
    """How often each code occurs in a small copy of the raster."""
    values = raster.read(1, out_shape=tuple(min(side, COG_BLOCK) for side in raster.shape))
    found = dict(zip(*np.unique(values, return_counts=True), strict=True))
    return [found.get(code, 0) for code in codes]


def _palette(count: int) -> list[tuple[int, ...]]:
    listed = [tuple(COLOURS[start : start + 3]) for start in range(0, len(COLOURS), 3)][:count]
    further = (colorsys.hls_to_rgb(i * 0.618 % 1, 0.35 + 0.15 * (i % 3), 0.6) for i in range(len(listed), count))
    return listed + [tuple(round(255 * part) for part in colour) for colour in further]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into one message."""
    try:
        yield
    except (OSError, RasterioError, CPLE_BaseError) as error:
        folder = next(folder for folder in path.absolute().parents if folder.exists())
        full = not isinstance(error, OSError) or error.errno in (None, ENOSPC, EDQUOT)  # GDAL does not tell
        advice = f" The disk is probably full: it has {disk_usage(folder).free / 2**20:,.0f} MB free now. Make room."
        raise InputError(f"{path} could not be written ({error.__cause__ or error}).{advice * full}") from error


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """A hidden folder for the work on `path`. Its name is fixed, so that a rerun clears what a killed job left."""
    folder = path.with_name(f".scratch-{path.name}")
    remove(folder)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        remove(folder)


@contextmanager
def plain_tiff(
    path: Path, grid: Grid, count: int, storage: tuple[str, float], block: tuple[int, int]
) -> Iterator[rasterio.io.DatasetWriter]:
    """An uncompressed GeoTIFF to write to, in which blocks that are never written take no room."""
    limit_cache()
    layout = {"tiled": True, "blockysize": block[0], "blockxsize": block[1], "interleave": "band", "sparse_ok": True}
    shape = {"height": grid.height, "width": grid.width, "count": count, "dtype": storage[0], "nodata": storage[1]}
    place = {"crs": grid.crs.to_wkt(), "transform": grid.transform}
    with rasterio.open(path, "w", "GTiff", bigtiff="if_safer", **shape, **place, **layout) as raster:
        yield raster
    _check_whole(path)


def write_cog(plain: Path, grid: Grid, squares: Squares, path: Path, info: RasterInfo) -> None:
    """Describe a plain GeoTIFF in a scratch folder, with data only in `squares`, and copy it to a COG."""
    with rasterio.open(plain, "r+") as raster:
        _describe(raster, squares, info)
    _check_whole(plain)
    _write_overviews(plain, grid, squares, info)
    options: dict[str, Any] = {"compress": info.compression, "level": 1, "predictor": "no" if info.classes else "yes"}
    options |= {"blocksize": COG_BLOCK, "overviews": "force_use_existing", "sparse_ok": True, "bigtiff": "if_safer"}
    partial = plain.with_name("optimized.tif")
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN=False):  # a user's setting would hide the overviews
        rasterio.shutil.copy(plain, partial, "COG", num_threads=thread_count(), **options)
    _check_whole(partial)
    remove(_sidecar(path))
    if info.classes:
        _write_class_names(path, info.classes)
    partial.replace(path)


def _write_overviews(path: Path, grid: Grid, squares: Squares, info: RasterInfo) -> None:
    """GDAL takes a file with the further suffix .ovr as the next level."""
    if max(grid.height, grid.width) <= COG_BLOCK:
        return
    half, overview = grid.coarser(2), path.with_name(f"{path.name}.ovr")
    with rasterio.open(path) as fine, plain_tiff(overview, half, fine.count, info.storage, (256, 256)) as raster:
        for band in fine.indexes:
            for window, values in read_squares(fine, squares, band):
                part = halved(values)
                raster.write(part, band, Window(window.col_off // 2, window.row_off // 2, *part.shape[::-1]))
    _write_overviews(overview, half, {(row // 2, column // 2) for row, column in squares}, info)


def class_names(path: Path, band: int = 1) -> dict[int, str]:
    """The names of a raster's codes, from the file beside it in which GDAL keeps categories."""
    try:
        entry = ElementTree.parse(_sidecar(path)).find(f"PAMRasterBand[@band='{band}']")
    except (OSError, ElementTree.ParseError):
        return {}
    categories = [] if entry is None else entry.findall("CategoryNames/Category")
    return {code: category.text for code, category in enumerate(categories) if category.text}


def _sidecar(path: Path) -> Path:
    return path.with_name(f"{path.name}.aux.xml")


def _describe(raster: rasterio.io.DatasetWriter, squares: Squares, info: RasterInfo) -> None:
    raster.update_tags(TIFFTAG_IMAGEDESCRIPTION=info.description, TIFFTAG_SOFTWARE="resurvey")
    raster.descriptions = tuple(info.bands) or (info.description,) * raster.count
    raster.units = (info.unit,) * raster.count
    for band in raster.indexes:
        parts = (values for _, values in read_squares(raster, squares, band))
        raster.update_tags(band, **statistics(parts, raster.nodata, raster.height * raster.width))
    if info.classes:
        raster.update_tags(1, **{f"CLASS_{code}": name for code, name in info.classes.items()})
    if info.classes and raster.dtypes[0] != "int32":
        codes = sorted(info.classes)
        raster.write_colormap(1, dict(zip(codes, class_colours(_class_cells(raster, codes)), strict=True)))


def _write_class_names(path: Path, classes: Mapping[int, str]) -> None:
    """QGIS labels a colour table from GDAL's category names, for which GeoTIFF itself has no place."""
    if min(classes) < 0 or max(classes) >= 65535:
        return
    root = ElementTree.Element("PAMDataset")
    names = ElementTree.SubElement(ElementTree.SubElement(root, "PAMRasterBand", band="1"), "CategoryNames")
    for code in range(max(classes) + 1):
        ElementTree.SubElement(names, "Category").text = "".join(filter(str.isprintable, classes.get(code, "")))
    write_text(_sidecar(path), ElementTree.tostring(root, encoding="unicode"))


def _check_whole(path: Path) -> None:
    """GDAL keeps quiet about writes that fail while it closes a file. The disk then has no room for one more."""
    size = path.stat().st_size
    with path.open("ab") as file:
        file.write(os.urandom(2**16))
        file.flush()
        file.truncate(size)
