"""Random forests (Breiman 2001) and extra trees (Geurts, Ernst and Wehenkel 2006)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from resurvey.models.base import Estimate, Kind, Model
from resurvey.models.inputs import Columns, centre_and_unit
from resurvey.models.quantiles import LeafSamples
from resurvey.models.trees import Tree, Trees
from resurvey.parallel import ordered_map
from resurvey.points import Points
from resurvey.seeds import seed_for

FRAMES = 12
"""Each tree sees the coordinates in one of this many turned frames, so that no direction stands out in the map."""
MOST_ROWS = 20_000
"""A tree grows on at most this many rows, which bounds its time."""
MOST_BYTES = 150e6
"""Leaves are made larger where the forest would outgrow about this size."""
BATCH = 25
"""Trees that share a generator and a thread."""


@dataclass(eq=False, repr=False)
class Forest(Model):
    """Scikit-learn's trees on bootstrap samples. The spread is the standard deviation of their predictions.

    extra: grow extra trees, which take all samples and cut at random.
    leaf_size: the fewest samples in a leaf (in extra trees, about the mean); by default 1, or 5 in a numeric forest.
    split_covariates: the columns tried at a split, as a count or a share.
    """

    kind: Kind = "numeric"
    extra: bool = False
    trees: int = 500
    leaf_size: int | None = None
    split_covariates: int | float | None = None
    coordinates: bool = False
    seed: int = 0

    def fit(self, points: Points, values: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.columns_ = Columns.of(points, self.coordinates, FRAMES)
        self.matrix_ = self.columns_(points)
        self.weights_ = np.ones(len(values)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if self.kind == "classes":
            self.classes_, values = np.unique(values, return_inverse=True)
        self.values_ = np.asarray(values, dtype=float)
        self.sites_ = points.sites
        self.trees_ = Trees.of(chain.from_iterable(ordered_map(self._grow, range(0, self.trees, BATCH))))
        self.__dict__.pop("_leaf_samples", None)
        return self

    def estimate(self, points: Points) -> Estimate:
        mean, deviation = self.trees_.average(self.columns_(points))
        return Estimate(mean) if self.kind == "classes" else Estimate(mean[:, 0], deviation)

    def quantiles(self, points: Points, probabilities: Sequence[float]) -> np.ndarray:
        """(n, q) quantiles of a numeric target, as a quantile regression forest gives them."""
        return self._leaf_samples.quantiles(self.columns_(points), probabilities)

    def out_of_bag(self) -> np.ndarray | None:
        """Each sample as predicted by the trees that never saw its site; None where some sample has no such tree."""
        if self.extra:
            return None
        sums, counts = np.zeros((len(self.values_), self.trees_.values.shape[1])), np.zeros((len(self.values_), 1))
        for number, draws in enumerate(chain.from_iterable(map(self._bags, range(0, self.trees, BATCH)))):
            unseen = np.flatnonzero(draws == 0)
            sums[unseen] += self.trees_.single(number).average(self.matrix_[unseen])[0]
            counts[unseen] += 1
        if not counts.all():
            return None
        return sums / counts if self.kind == "classes" else (sums / counts)[:, 0]

    def lighter(self) -> "Forest":
        """A copy for inner folds, with few trees."""
        return replace(self, trees=min(self.trees, BATCH))

    def summary(self) -> dict[str, Any]:
        options = {"leaf_size": self._leaf_size(), "split_covariates": self._tried()}
        return {"trees": self.trees, **options, "coordinates": bool(len(self.columns_.directions))}

    @cached_property
    def _leaf_samples(self) -> LeafSamples:
        return LeafSamples.of(self.trees_, self.matrix_, self.values_, self.weights_)

    def _leaf_size(self) -> int:
        leaf_bytes = 20 + 8 * (len(self.classes_) if self.kind == "classes" else 1)
        affordable = int(np.ceil(self.trees * min(len(self.values_), MOST_ROWS) * leaf_bytes / MOST_BYTES))
        return self.leaf_size or max(affordable, 1 if self.kind == "classes" or self.extra else 5)

    def _tried(self) -> int:
        """An extra tree needs two columns to choose from, or it would ignore the target."""
        width = len(self.columns_.with_frame(0))
        usual = max(2, width // 3) if self.extra else int(np.sqrt(width)) if self.kind == "classes" else width // 3
        tried = self.split_covariates or usual
        return int(np.clip(tried * width if isinstance(tried, float) else tried, 1, width))

    def _grower(self, seed: int) -> Any:
        """A random cut that misses a least leaf size would end its branch, so extra trees limit the parent instead."""
        leaf = self._leaf_size()
        options = (
            {"splitter": "random", "min_samples_split": 3 * leaf - 1} if self.extra else {"min_samples_leaf": leaf}
        )
        maker = DecisionTreeClassifier if self.kind == "classes" else DecisionTreeRegressor
        return maker(**options, max_features=self._tried(), random_state=np.random.RandomState(seed))

    def _bags(self, first: int) -> Iterator[np.ndarray]:
        """For each tree of a batch, how often it draws each row. The rows of a site are drawn together."""
        generator = np.random.default_rng(seed_for(self.seed, "bags", first))
        count = self.sites_.max() + 1
        size = max(1, int(count * min(1, MOST_ROWS / len(self.sites_))))
        for _ in range(first, min(first + BATCH, self.trees)):
            drawn = generator.choice(count, size, replace=False) if self.extra else generator.integers(count, size=size)
            yield np.bincount(drawn, minlength=count)[self.sites_]

    def _grow(self, first: int) -> list[Tree]:
        """One estimator is refitted for the batch: on small data, making and checking it costs more than a tree."""
        estimator = self._grower(seed_for(self.seed, "splits", first))
        centre, unit = (0, 1) if self.kind == "classes" else centre_and_unit(self.values_)
        values, trees = (self.values_ - centre) / unit, []
        matrix, fixed = np.asfortranarray(self.matrix_[:, self.columns_.with_frame(0)]), len(self.columns_.sources)
        with config_context(skip_parameter_validation=True, assume_finite=True):
            for number, draws in enumerate(self._bags(first), first):
                columns = self.columns_.with_frame(number)
                weights = draws * self.weights_
                matrix[:, fixed:] = self.matrix_[:, columns[fixed:]]
                estimator.fit(matrix, values, weights if weights.any() else self.weights_, check_input=False)
                tree = Tree.of(estimator, columns)
                trees.append(tree._replace(values=centre + unit * tree.values))
        return trees
