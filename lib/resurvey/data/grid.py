"""The one grid: shape, transform and CRS as a single value, and the arithmetic of its cells and tiles."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from affine import Affine
from pyproj import CRS, Transformer
from rasterio.windows import Window

from resurvey.data.plane import Ground, choose_ground

Pair = tuple[np.ndarray, np.ndarray]
AREA_LATTICE = (513, 65)


@dataclass(frozen=True)
class Grid:
    """North-up cells, numbered row by row from the upper left. `crs` may be given as anything that pyproj reads."""

    height: int
    width: int
    transform: Affine
    crs: Any = field(hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "crs", CRS.from_user_input(self.crs).to_2d())

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Grid":
        return cls(content["height"], content["width"], Affine(*content["transform"]), content["crs"])

    def to_json(self) -> dict[str, Any]:
        return {"height": self.height, "width": self.width, "transform": self.transform[:6], "crs": self.crs.to_wkt()}

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north, in the CRS."""
        west, north = self.transform.c, self.transform.f
        return west, north + self.height * self.transform.e, west + self.width * self.transform.a, north

    def coarser(self, step: int) -> "Grid":
        """The grid whose cells are squares of `step` of these."""
        return Grid(-(-self.height // step), -(-self.width // step), self.transform @ Affine.scale(step), self.crs)

    def windows(self, tile: int | tuple[int, int]) -> Iterator[Window]:
        """Tiles of a side, or of (rows, columns), row by row. Those at the edges are cut to the grid."""
        rows, columns = (tile, tile) if isinstance(tile, int) else tile
        for top in range(0, self.height, rows):
            for left in range(0, self.width, columns):
                yield Window(left, top, min(columns, self.width - left), min(rows, self.height - top))

    def cells(self, window: Window) -> np.ndarray:
        """(rows, columns) the flat index of each cell of a window."""
        rows, columns = (np.arange(*span) for span in window.toranges())
        return rows[:, None] * self.width + columns

    def position(self, x: Any, y: Any) -> Pair:
        """Fractional row and column; a cell's centre lies at a half."""
        rows = (np.asarray(y, dtype=float) - self.transform.f) / self.transform.e
        return rows, (self._wrapped(np.asarray(x, dtype=float)) - self.transform.c) / self.transform.a

    def place(self, rows: Any, columns: Any) -> Pair:
        """x and y at fractional rows and columns, which may lie beyond the grid."""
        return self.transform.c + columns * self.transform.a, self.transform.f + rows * self.transform.e

    def cell_of(self, x: Any, y: Any) -> np.ndarray:
        """Flat indices, -1 off the grid. A cell holds its western and northern edges."""
        rows, columns = np.floor(self.position(x, y))
        inside = (rows >= 0) & (rows < self.height) & (columns >= 0) & (columns < self.width)
        return (np.where(inside, rows, 0) * self.width + np.where(inside, columns, -1)).astype(np.int64)

    def centres(self, cells: Any) -> Pair:
        """x and y in the CRS."""
        rows, columns = np.divmod(cells, self.width)
        return self.place(rows + 0.5, columns + 0.5)

    def metres(self, x: Any, y: Any) -> np.ndarray:
        """(n, 2) ground metres on a plane, or (n, 3) from the Earth's centre where no plane serves."""
        return self.ground.forward(np.array(x, dtype=float, ndmin=1), np.array(y, dtype=float, ndmin=1))

    def from_metres(self, coordinates: np.ndarray) -> Pair:
        x, y = self.ground.backward(np.asarray(coordinates, dtype=float))
        return self._wrapped(x), y

    def lonlat(self, x: Any, y: Any) -> Pair:
        """Degrees in WGS 84, with longitudes from -180 to 180."""
        longitude, latitude = self._to_degrees.transform(np.asarray(x, dtype=float), np.asarray(y, dtype=float))
        return wrap_longitudes(np.asarray(longitude), 0.0), np.asarray(latitude)

    def cell_areas(self, cells: Any) -> np.ndarray:
        """Square metres of ground. Where the CRS's own plane serves, all cells have their nominal area."""
        if self.ground.transformer is None:
            return np.full(np.shape(cells), abs(self.transform.determinant) * self.ground.unit**2)
        from scipy.ndimage import map_coordinates

        rows, columns = np.divmod(np.ravel(cells), self.width)
        down, across = (np.array(self._areas.shape) - 1) / np.maximum([self.height - 1, self.width - 1], 1)
        areas = map_coordinates(self._areas, [rows * down, columns * across], order=1, mode="nearest")
        return areas.reshape(np.shape(cells))

    @cached_property
    def spacing(self) -> float:
        """The side in ground metres of a square as large as the central cell."""
        return float(np.sqrt(self.cell_areas([self.height // 2 * self.width + self.width // 2])[0]))

    @cached_property
    def ground(self) -> Ground:
        """How coordinates become metres."""
        return choose_ground(self.crs, *self._lattice(9, 9), step=self.transform.a / 100)

    @cached_property
    def _to_degrees(self) -> Transformer:
        return Transformer.from_crs(self.crs, "EPSG:4326", always_xy=True)

    @cached_property
    def _areas(self) -> np.ndarray:
        """Cell areas on a coarse lattice. They vary so smoothly that the rest can be interpolated."""
        shape = min(self.height, AREA_LATTICE[0]), min(self.width, AREA_LATTICE[1])
        jacobians = Ground.geocentric(self.crs).jacobians(*self._lattice(*shape), step=self.transform.a / 100)
        with np.errstate(invalid="ignore"):
            areas = np.linalg.norm(np.cross(jacobians[..., 0], jacobians[..., 1]), axis=1)
        on_earth = np.isfinite(areas)
        return np.where(on_earth, areas, np.median(areas[on_earth])).reshape(shape) * abs(self.transform.determinant)

    def _lattice(self, rows: int, columns: int) -> Pair:
        across, down = np.meshgrid(
            np.linspace(0.5, self.width - 0.5, columns), np.linspace(0.5, self.height - 0.5, rows)
        )
        return self.place(down.ravel(), across.ravel())

    def _wrapped(self, x: np.ndarray) -> np.ndarray:
        return wrap_longitudes(x, (self.bounds[0] + self.bounds[2]) / 2) if self.crs.is_geographic else x


def wrap_longitudes(longitudes: np.ndarray, middle: float) -> np.ndarray:
    """The same meridians, within 180 degrees of `middle`. Numbers that cannot be longitudes stay as they are."""
    turns = np.round((longitudes - middle) / 360)
    return longitudes - 360 * np.where(np.abs(longitudes) <= 360, turns, 0)
