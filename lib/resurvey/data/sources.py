"""From the config's entries to named layers on one grid."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import RasterioIOError
from rasterio.windows import Window

from resurvey.config.covariates import Area, Covariate, GridSettings
from resurvey.data.formats import CUBES, VECTORS
from resurvey.data.framing import choose_grid, parse_crs
from resurvey.data.grid import Grid
from resurvey.data.images import GdalImage, Image
from resurvey.data.layers import Layer, Reader, Source
from resurvey.errors import InputError, Problems
from resurvey.files import matches

OUTLINES = VECTORS | {".tab"}  # MapInfo here, but tab-separated text among samples
SIDECARS = (".xml", ".ovr", ".msk", ".prj", ".tfw", ".hdr", ".dbf", ".shx", ".cpg", ".qml", ".sgrd", ".mgrd", ".gri")
MOST_LAYERS = 2000
BLOCK_VALUES = 2**24
BLOCK_STEP = 64
PROBED_ROWS = 32


@dataclass(frozen=True, eq=False)
class Sources:
    """The input files, seen on the grid. Layers named in `dropped` are left out."""

    grid: Grid
    files: list[Source]
    area: Source | None = None
    dropped: Collection[str] = ()

    @cached_property
    def layers(self) -> list[Layer]:
        return [layer for file in self.files for layer in file.layers if layer.name not in self.dropped]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(layer.name for layer in self.layers)

    @property
    def labels(self) -> dict[str, Mapping[int, str]]:
        """For each class layer, the names that its file gives to codes."""
        return {layer.name: layer.labels for layer in self.layers if layer.categorical}

    @cached_property
    def block(self) -> tuple[int, int]:
        """The rows and columns that are best read at a time. They depend on the inputs alone, and so do all sums."""
        cells = BLOCK_VALUES // max(len(self.layers), 16)
        striped = sum(len(file.layers) for file in self.files if isinstance(file, Image) and file.striped)
        if 2 * striped > len(self.layers) and self.grid.width > 1024:
            return BLOCK_STEP, max(cells // BLOCK_STEP // 256, 1) * 256
        return next(((side, side) for side in (512, 256) if side**2 <= cells), (BLOCK_STEP, 256))

    def prepare(self) -> None:
        """Reproject and index now what the first read would, so that threads do not each do it."""
        _ = self._readers, self._outline

    def read(self, window: Window) -> np.ndarray:
        """(layers, rows, columns) float32 with NaN for no data, also beyond the area and the grid."""
        parts = [reader(window)[kept] for reader, kept in self._readers]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate([np.empty((0, window.height, window.width), dtype=np.float32), *parts])

    def inside(self, window: Window) -> np.ndarray:
        """(rows, columns) which cells lie in the area."""
        if self._outline is None:
            return np.ones((window.height, window.width), dtype=bool)
        return np.abs(self._outline(window)[0]) > 0

    def share_inside(self) -> float:
        """Roughly how much of the grid lies in the area, from a few rows. Never 0."""
        rows = ((np.arange(PROBED_ROWS) + 0.5) * self.grid.height / PROBED_ROWS).astype(int).tolist()
        shares = [self.inside(Window(0, row, self.grid.width, 1)).mean() for row in rows]
        return max(float(np.mean(shares)), 1e-3)

    @cached_property
    def _readers(self) -> list[tuple[Reader, list[int] | slice]]:
        readers: list[tuple[Reader, list[int] | slice]] = []
        for file in self.files:
            if kept := [band for band, layer in enumerate(file.layers) if layer.name not in self.dropped]:
                readers.append((file.on(self.grid), kept if len(kept) < len(file.layers) else slice(None)))
        return readers

    @cached_property
    def _outline(self) -> Reader | None:
        return self.area.on(self.grid) if self.area else None


def open_sources(covariates: Mapping[str, Covariate], area: Area | None, settings: GridSettings) -> Sources:
    """Open all files and choose the grid, without reading a cell."""
    entries, outline = open_files(covariates, area)
    covers = [file for name, files in entries.items() if not covariates[name].distance for file in files]
    return Sources(choose_grid(covers, outline, settings), [f for files in entries.values() for f in files], outline)


def open_files(covariates: Mapping[str, Covariate], area: Area | None) -> tuple[dict[str, list[Source]], Source | None]:
    """Each entry's files, and the area's. All that cannot be used are reported together."""
    problems = Problems()
    entries: dict[str, list[Source]] = {name: [] for name, entry in covariates.items() if entry.path}
    for name, files in entries.items():
        with problems.noted():
            for path in _matches(name, str(covariates[name].path)):
                with problems.noted():
                    files.append(open_source(path, covariates[name]))
    outline = None
    with problems.noted():
        outline = _open_area(area) if area else None
    with problems.noted():
        _name_layers(entries, reserved=[name for name in covariates if name not in entries])
    problems.raise_any()
    return entries, outline


def open_source(path: str, settings: Covariate, vector: bool = False) -> Source:
    """A file as a raster or, if `vector` or the settings say so, as features."""
    if settings.crs:
        parse_crs(settings.crs, f"crs` of `{path}")
    if vector or settings.distance or settings.attribute is not None:
        from resurvey.data.shapes import Shapes

        return Shapes(path, settings)
    if Path(path).suffix.lower() in CUBES:
        from resurvey.data.cubes import Cube

        return Cube(path, settings)
    if settings.variable is not None:
        raise InputError(f"`variable` is for NetCDF and Zarr. For {path}, choose layers with `bands`.")
    return GdalImage(path, settings)


def open_mask(path: str, settings: Covariate) -> Source:
    """A raster or vector file, whichever it is."""
    if not Path(path).exists():
        raise InputError(f"{path} does not exist.")
    return open_source(path, settings, vector=Path(path).suffix.lower() in OUTLINES and not _is_raster(path))


def _is_raster(path: str) -> bool:
    try:
        with rasterio.open(path):
            return True
    except RasterioIOError:
        return False


def _open_area(area: Area) -> Source:
    settings = Covariate.model_construct(path=area.path, layer=area.layer, crs=area.crs, nodata=area.nodata, bands=[1])
    source = open_mask(area.path, settings)
    source.as_mask()
    return source


def _matches(name: str, pattern: str) -> list[str]:
    """The files of an entry, with numbers in their natural order."""
    paths = [str(path) for path in matches(pattern) if path == Path(pattern) or path.suffix.lower() not in SIDECARS]
    if not paths:
        raise InputError(f"The covariate '{name}' names {pattern}, but there is no such file.")
    return sorted(paths, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(20), path), path))


def _name_layers(entries: Mapping[str, list[Source]], reserved: list[str]) -> None:
    """Give each layer the first of its possible names that no other layer needs."""
    files = [(name, file, len(files) > 1) for name, files in entries.items() for file in files]
    choices = [list(_names(name, file, band, many)) for name, file, many in files for band in file.layers]
    if len(choices) > MOST_LAYERS:
        raise InputError(f"The covariates make {len(choices):,} layers; the limit is {MOST_LAYERS:,}. Choose `bands`.")
    for _ in range(3):
        counts = Counter(name.lower() for name in [*reserved, *(names[0] for names in choices)])
        choices = [names[1:] if counts[names[0].lower()] > 1 and names[1:] else names for names in choices]
    chosen = iter(choices)
    for _, file, _ in files:
        file.layers = [replace(layer, name=next(chosen)[0]) for layer in file.layers]
    counts = Counter([*reserved, *(names[0] for names in choices)])
    if twice := [name for name, count in counts.items() if count > 1]:
        paths = [file.path for _, file, _ in files if twice[0] in (layer.name for layer in file.layers)]
        raise InputError(f"Several layers would be named '{twice[0]}' ({', '.join(paths)}). Give each its own entry.")


def _names(entry: str, file: Source, layer: Layer, many: bool) -> Iterator[str]:
    """Names for a layer, best first: its band's, its file's, its entry's, and these joined."""
    stem = Path(file.path).stem
    parts = [entry, *[stem] * many, *[layer.name] * (len(file.layers) > 1)]
    for start in reversed(range(len(parts))):
        if start == 0 or not parts[start].isdigit():
            yield "_".join(parts[start:])
    if many:
        yield "_".join([entry, Path(file.path).parent.name, *parts[1:]])
