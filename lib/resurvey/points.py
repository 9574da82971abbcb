"""The one kind of point set: samples, candidate cells and the cells of a tile look alike to every method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

EARTH_RADIUS = 6_371_007.0
Labels = Mapping[str, Mapping[int, str]]
"""For each class covariate, the names of its codes."""


@dataclass(frozen=True, eq=False)
class Points:
    """Places with covariates. It is the `X` of every model and splitter, and indexes by row like an array.

    coordinates: (n, 2) metres on a plane, or (n, 3) from the Earth's centre where no plane serves.
    covariates: (n, p) without gaps; p may be 0. A class covariate holds its codes.
    names: of the p covariates.
    levels: for each class covariate, all its codes on the map, sampled or not.
    extras: further (n,) columns, which no model learns from. `cell` is the flat index on the grid (-1 off it), `area`
        the ground area in square metres that a cell stands for, and `site` numbers the rows that must share a fold.
    """

    coordinates: np.ndarray
    covariates: np.ndarray
    names: tuple[str, ...] = ()
    levels: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(
        cls, coordinates: Any, covariates: Mapping[str, Any] | None = None, classes: Sequence[str] = (), **extras: Any
    ) -> "Points":
        """Points from coordinates and named columns (a dict or a DataFrame); `classes` names the class covariates."""
        places = np.asarray(coordinates, dtype=float)
        columns = {
            name: np.asarray(values, dtype=float)
            for name, values in dict({} if covariates is None else covariates).items()
        }
        matrix = np.column_stack(list(columns.values())) if columns else np.empty((len(places), 0))
        levels = {name: tuple(int(code) for code in np.unique(columns[name])) for name in classes}
        return cls(places, matrix, tuple(columns), levels, {name: np.asarray(v) for name, v in extras.items()})

    @classmethod
    def join(cls, parts: Sequence["Points"]) -> "Points":
        """The rows of all parts, with the extras that they share."""
        shared = [name for name in parts[0].extras if all(name in part.extras for part in parts)]
        return replace(
            parts[0],
            coordinates=np.concatenate([part.coordinates for part in parts]),
            covariates=np.concatenate([part.covariates for part in parts]),
            extras={name: np.concatenate([part.extras[name] for part in parts]) for name in shared},
        )

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.covariates.shape

    def __getitem__(self, rows: Any) -> "Points":
        rows = rows[0] if isinstance(rows, tuple) else rows  # scikit-learn asks for X[rows, ...]
        extras = {name: values[rows] for name, values in self.extras.items()}
        return replace(self, coordinates=self.coordinates[rows], covariates=self.covariates[rows], extras=extras)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """What a plain scikit-learn estimator sees."""
        return np.array(self.encoded(), dtype=dtype, copy=copy)

    def select(self, names: Sequence[str]) -> "Points":
        """The same places with only these covariates."""
        if tuple(names) == self.names:
            return self
        columns = [self.names.index(name) for name in names]
        levels = {name: codes for name, codes in self.levels.items() if name in names}
        return replace(self, covariates=self.covariates.take(columns, axis=1), names=tuple(names), levels=levels)

    def with_extras(self, **columns: np.ndarray) -> "Points":
        return replace(self, extras={**self.extras, **columns})

    @property
    def sites(self) -> np.ndarray:
        """(n,) numbers from 0 that rows share if they belong to one site; without `site`, if they lie at one place."""
        keys = self.extras.get("site", self.coordinates)
        return np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1)

    @property
    def areas(self) -> np.ndarray:
        """(n,) the ground area that each point stands for; equal where none is known."""
        return self.extras["area"] if "area" in self.extras else np.ones(len(self))

    @property
    def plane(self) -> np.ndarray:
        """(n, 2) metres, for methods that need a plane: the coordinates, or their cylindrical equal-area projection."""
        if self.coordinates.shape[1] == 2:
            return self.coordinates
        x, y, z = self.coordinates.T
        true_scale = np.cos(np.radians(30))
        sine = z / np.linalg.norm(self.coordinates, axis=1)
        return EARTH_RADIUS * np.column_stack([np.arctan2(y, x) * true_scale, sine / true_scale])

    def squares(self, side: float) -> np.ndarray:
        """(n,) the number of each point's square. Numbers wind back and forth, so that successive squares touch."""
        across, up = (self.plane // side).astype(np.int64).T
        return (up + 2**29) * 2**32 + np.where(up % 2, -across, across)

    @property
    def encoding(self) -> list[tuple[int, int | None]]:
        """For each column of `encoded()`: the covariate that it comes from, and the code that it indicates, if any."""
        return [(column, code) for column, name in enumerate(self.names) for code in self.levels.get(name, (None,))]

    def encoded(self) -> np.ndarray:
        """(n, q) the covariates, with each class covariate as one 0/1 column a level."""
        if not self.levels:
            return self.covariates
        matrix = self.covariates.take([column for column, _ in self.encoding], axis=1)
        for index, (_, code) in enumerate(self.encoding):
            if code is not None:
                matrix[:, index] = matrix[:, index] == code
        return matrix


@dataclass(frozen=True, eq=False)
class Observations:
    """One target's usable samples.

    values: (n,) floats in the target's units, or for classes integers that index `classes`.
    classes: the class names; None for a numeric target.
    """

    points: Points
    values: np.ndarray
    classes: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Observations":
        return replace(self, points=self.points[rows], values=self.values[rows])


def level_name(labels: Labels | None, covariate: str, code: float) -> str:
    """The name of a class covariate's level, or else its code."""
    return (labels or {}).get(covariate, {}).get(int(code), f"{code:.0f}")
