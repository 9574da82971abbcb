"""Choosing the grid from the rasters, the area and the config."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from affine import Affine
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from resurvey.config.covariates import GridSettings
from resurvey.data.grid import Grid, wrap_longitudes
from resurvey.data.images import Image
from resurvey.data.layers import Source
from resurvey.data.plane import Ground
from resurvey.errors import InputError, Problems

Bounds = tuple[float, float, float, float]
MOST_CELLS = 5_000_000_000
WIDE_METRES = 4_000_000
SNAP = 1e-6


def parse_crs(text: str, key: str) -> CRS:
    try:
        crs = CRS.from_user_input(text)
    except CRSError as error:
        raise InputError(f"`{key}` is '{text}', which names no known CRS. Use a code such as EPSG:32633.") from error
    if not (crs.is_geographic or crs.is_projected):
        raise InputError(f"`{key}` is '{text}' ({crs.name}), which is no CRS for maps. Use a code such as EPSG:32633.")
    return crs


def choose_grid(covers: Sequence[Source], area: Source | None, settings: GridSettings) -> Grid:
    """The cells of the finest raster, cut to the area's bounds; `settings` may change their size and CRS.

    covers: the layers that have an extent, which distances do not.
    """
    images = [source for source in covers if isinstance(source, Image)]
    model = _finest(images) if images else area or next(iter(covers), None)
    if model is None:
        raise InputError(
            "Nothing says where to map. Give a raster under `covariates`, or `area` and `grid.resolution`."
        )
    crs = parse_crs(settings.crs, "grid.crs") if settings.crs else model.crs
    bounds = bounds_in(area if area and _is_wide(model, crs) else model, crs)
    transform = _cells(model, crs, settings.resolution)
    if area is not None:
        bounds = _common(bounds, area, crs, f"{model.path}, which gives the grid")
    grid = _snapped(bounds, transform, crs)
    _check_size(grid, bounds, settings)
    problems = Problems()
    for source in covers:
        with problems.noted():
            _common(grid.bounds, source, crs, "the grid")
    problems.raise_any()
    return grid


def bounds_in(source: Source, crs: CRS) -> Bounds:
    """The source's extent in a CRS. Across the antimeridian, east goes on beyond 180."""
    if source.crs.equals(crs, ignore_axis_order=True):
        return source.bounds
    west, south, east, north = Transformer.from_crs(source.crs, crs, always_xy=True).transform_bounds(*source.bounds)
    if not np.isfinite([west, south, east, north]).all():
        raise InputError(f"{source.path} reaches beyond what {crs.name} can show. Check its CRS, or set `grid.crs`.")
    return west, south, east + 360 * (east < west), north


def _finest(images: Sequence[Image]) -> Image:
    """The first of the rasters whose cells are smallest on the ground, to within 1%."""
    keys = [(image.crs.to_wkt(), image.transform, image.height, image.width) for image in images]
    distinct = dict(zip(reversed(keys), reversed(images), strict=True))
    if len(distinct) == 1:
        return images[0]
    sizes = {key: _pixel_area(image) for key, image in distinct.items()}
    return next(image for image, key in zip(images, keys, strict=True) if sizes[key] <= 1.02 * min(sizes.values()))


def _pixel_area(image: Image) -> float:
    x, y = np.array([image.transform @ (image.width / 2, image.height / 2)]).T
    area = abs(image.transform.determinant)
    along, across = Ground.geocentric(image.crs).jacobians(x, y, math.sqrt(area) / 100)[0].T
    return area * float(np.nan_to_num(np.linalg.norm(np.cross(along, across)), nan=np.inf))


def _cells(model: Source, crs: CRS, resolution: float | None) -> Affine:
    """A transform with the size and alignment of the cells."""
    if not isinstance(model, Image):
        if resolution is None:
            raise InputError(
                f"With no raster to copy, the grid needs `grid: {{resolution: ...}}`, in {_unit(crs)} ({crs.name})."
            )
        return Affine.scale(resolution, -resolution)
    own = model.transform
    if model.crs.equals(crs, ignore_axis_order=True) and own.b == own.d == 0:
        west, _, _, north = model.bounds
        return Affine(resolution or abs(own.a), 0, west, 0, -(resolution or abs(own.e)), north)
    if resolution is None:
        corners = [own @ (model.width / 2 + i, model.height / 2 + j) for i, j in ((0, 0), (1, 0), (0, 1))]
        x, y = Transformer.from_crs(model.crs, crs, always_xy=True).transform(*np.transpose(corners))
        side = math.sqrt(abs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])))
        resolution = float(f"{side:.3g}")
    return Affine.scale(resolution, -resolution)


def _common(bounds: Bounds, source: Source, crs: CRS, name: str) -> Bounds:
    """The part of `bounds` that the source's extent covers."""
    common = _intersection(bounds, bounds_in(source, crs), crs) if not _is_wide(source, crs) else bounds
    if common[0] >= common[2] or common[1] >= common[3]:
        raise InputError(
            f"{source.path} does not overlap {name}. In {crs.name} it spans {_text(bounds_in(source, crs))}, against "
            f"{_text(bounds)}. Check that it is the right file and that its CRS ({source.crs.name}) is right."
        )
    return common


def _is_wide(source: Source, crs: CRS) -> bool:
    """Whether the source spans so much of the Earth that its outline means nothing in a regional CRS."""
    west, _, east, _ = source.bounds
    span = (east - west) * (111_000 if source.crs.is_geographic else source.crs.axis_info[0].unit_conversion_factor)
    return span > WIDE_METRES and (source.crs.is_geographic and east - west > 359 or not source.crs.equals(crs))


def _intersection(first: Bounds, second: Bounds, crs: CRS) -> Bounds:
    if crs.is_geographic:
        middle = np.array((first[0] + first[2]) / 2)
        turn = float(wrap_longitudes(middle, (second[0] + second[2]) / 2) - middle)
        first = (first[0] + turn, first[1], first[2] + turn, first[3])
        if first[2] - first[0] > 359:
            first = (second[0], first[1], second[2], first[3])
    return max(first[0], second[0]), max(first[1], second[1]), min(first[2], second[2]), min(first[3], second[3])


def _snapped(bounds: Bounds, cells: Affine, crs: Any) -> Grid:
    left, top = ~cells @ (bounds[0], bounds[3])
    right, bottom = ~cells @ (bounds[2], bounds[1])
    left, top = math.floor(left + SNAP), math.floor(top + SNAP)
    height, width = math.ceil(bottom - SNAP) - top, math.ceil(right - SNAP) - left
    return Grid(max(height, 1), max(width, 1), cells @ Affine.translation(left, top), crs)


def fineness(grid: Grid, sources: Sequence[Source]) -> float:
    """How many of the grid's cells lie along a cell of the finest raster; 1 without a raster."""
    images = [source for source in sources if isinstance(source, Image)]
    return math.sqrt(_pixel_area(_finest(images))) / grid.spacing if images else 1.0


def _check_size(grid: Grid, bounds: Bounds, settings: GridSettings) -> None:
    cells = f"Cells of {grid.transform.a:g} {_unit(grid.crs)} on {_text(bounds)}"
    advice = f"`grid.resolution` is in {_unit(grid.crs)}, the unit of {grid.crs.name}"
    if grid.height * grid.width > MOST_CELLS:
        raise InputError(
            f"{cells} make a grid of {grid.height:,} by {grid.width:,}; the limit is {MOST_CELLS:,} cells. "
            f"{advice}: raise it, or give a smaller `area`."
        )
    if settings.resolution and 2 * settings.resolution > max(bounds[2] - bounds[0], bounds[3] - bounds[1]):
        raise InputError(
            f"{cells} are too large to make a map. {advice}: lower it, or set `grid.crs` to one in metres."
        )


def _unit(crs: CRS) -> str:
    name = crs.axis_info[0].unit_name
    return name.replace("foot", "feet") if "foot" in name else f"{name}s"


def _text(bounds: Bounds) -> str:
    return "x {0:.8g} to {2:.8g}, y {1:.8g} to {3:.8g}".format(*bounds)


def check_overlap(source: Source, grid: Grid) -> None:
    """Stop, with both extents, if the source lies off the grid."""
    _common(grid.bounds, source, grid.crs, "the grid")


def reaches_beyond(source: Source, grid: Grid) -> bool:
    """Whether the source's extent passes the grid's by more than a cell, as far as one can tell."""
    if _is_wide(source, grid.crs):
        return False
    excess = np.subtract(bounds_in(source, grid.crs), grid.bounds) * [-1, -1, 1, 1]
    return bool(excess.max() > grid.transform.a)
