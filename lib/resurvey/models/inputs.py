"""What a model learns from: chosen covariates, their principal components, and coordinates along many directions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.base import clone

from resurvey.features import Scaling
from resurvey.models.base import Estimate, Model
from resurvey.models.interpolator import in_batches
from resurvey.models.wrapper import Wrapper
from resurvey.points import Points

MOST_VALUES = 2_000_000


@dataclass(eq=False, repr=False)
class Inputs(Wrapper):
    """Shows a model only the covariates in `names`, or else that many of their principal `components`."""

    model: Model
    names: tuple[str, ...] | None = None
    components: int | None = None

    def fit(self, points: Points, values: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.names_ = points.names if self.names is None else self.names
        self.loadings_ = None
        if self.components and self.names_:
            self.scaling_ = Scaling.of(points.select(self.names_))
            _, strengths, axes = np.linalg.svd(self.scaling_(points), full_matrices=False)
            self.loadings_ = axes[strengths > 1e-8 * strengths[0]][: self.components]
        self.model_ = clone(self.model).fit(self.inputs(points), values, sample_weight)
        return self

    def estimate(self, points: Points) -> Estimate:
        """In batches, since a tile with a column for every class of a layer can outgrow the memory."""
        whole, size = super().estimate, max(2048, MOST_VALUES // (len(points.encoding) + 1))
        if len(points) <= size:
            return whole(points)
        return Estimate(*in_batches(lambda rows: whole(points[rows]), np.arange(len(points)), size))

    def predict(self, points: Points) -> np.ndarray:
        return self.model_.predict(self.inputs(points))

    def inputs(self, points: Points) -> Points:
        if self.loadings_ is None:
            return points.select(self.names_)
        names = tuple(f"component {number + 1}" for number in range(len(self.loadings_)))
        return replace(points, covariates=combine(self.scaling_(points), self.loadings_), names=names, levels={})


def combine(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`matrix @ rows.T`. BLAS would round a point differently with its place in the call, and so with the tile size."""
    return np.einsum("ij,kj->ik", np.ascontiguousarray(matrix, dtype=float), rows)


@dataclass(frozen=True, eq=False)
class Columns:
    """A learner's matrix: the encoded covariates, then the position along each of several directions.

    Trees that split on x and y alone draw rectangles. Oblique geographic coordinates (Møller and others 2020) let
    their edges run every way. Directions come in frames of perpendicular axes, each frame turned a little further.

    Scikit-learn's trees take values within 1e-7 for equal, so `factors`, powers of two, widen narrow covariates.
    """

    names: tuple[str, ...]
    sources: tuple[str, ...]  # for each covariate column, the covariate that it encodes
    factors: np.ndarray
    origin: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(cls, points: Points, coordinates: bool, frames: int = 1) -> "Columns":
        """Without covariates, the coordinates are used in any case."""
        dimensions = points.coordinates.shape[1]
        directions = _frames(frames, dimensions) if coordinates or not points.names else np.empty((0, dimensions))
        sources = tuple(points.names[column] for column, _ in points.encoding)
        spans = np.ptp(points.encoded(), axis=0)
        factors = np.ldexp(np.float32(1), np.clip(-np.frexp(spans)[1], 0, 100))
        return cls(points.names, sources, factors, points.coordinates.mean(axis=0), directions)

    def __call__(self, points: Points, dtype: type = np.float32) -> np.ndarray:
        covariates = points.select(self.names).encoded() * self.factors
        if not len(self.directions):
            return np.ascontiguousarray(covariates, dtype=dtype)
        positions = combine(points.coordinates - self.origin, self.directions)
        return np.ascontiguousarray(np.concatenate([covariates, positions], axis=1, dtype=dtype))

    def with_frame(self, number: int) -> np.ndarray:
        """The numbers of all covariate columns and of one frame's axes. Frames are taken in turn."""
        count, dimensions = len(self.sources), len(self.origin)
        if not len(self.directions):
            return np.arange(count)
        first = count + number * dimensions % len(self.directions)
        return np.concatenate([np.arange(count), first + np.arange(dimensions)])


def centre_and_unit(values: np.ndarray) -> tuple[float, float]:
    """For standardising a target, since scikit-learn's trees stop at an absolute variance and sum raw squares."""
    return float(np.median(values)), float(np.ptp(values)) or 1.0


def _frames(count: int, dimensions: int) -> np.ndarray:
    """(count * dimensions, dimensions) unit vectors: evenly turned on a plane, at random in space."""
    if dimensions == 3:
        return np.linalg.qr(np.random.default_rng(0).normal(size=(count, 3, 3)))[0].reshape(-1, 3)
    angles = (np.arange(count)[:, None] / count + [0, 1]).ravel() * np.pi / 2
    return np.column_stack([np.cos(angles), np.sin(angles)])


@dataclass(frozen=True, eq=False)
class Standardised:
    """Covariates in feature space, and any coordinates in units of the samples' extent."""

    scaling: Scaling
    places: Columns | None
    extent: float

    @classmethod
    def of(cls, points: Points, coordinates: bool, frames: int = 1) -> "Standardised":
        places = Columns.of(points.select(()), True, frames) if coordinates or not points.names else None
        return cls(Scaling.of(points), places, float(np.sqrt(points.coordinates.var(axis=0).mean())) or 1.0)

    def __call__(self, points: Points) -> np.ndarray:
        matrix = self.scaling(points)
        return matrix if self.places is None else np.hstack([matrix, self.places(points, float) / self.extent])
