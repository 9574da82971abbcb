"""The one fold loop and its out-of-fold table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from resurvey.parallel import ordered_map
from resurvey.points import Points
from resurvey.progress import with_progress
from resurvey.validation.folds import Fold, Folds

if TYPE_CHECKING:
    from resurvey.models.base import Model


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """One entry for each time a row was tested: m in all, in the order of the folds.

    row, fold, repeat: (m,) which sample, in which of the folds, in which repeat.
    observed, predicted: (m,) values, or classes.
    spread: (m,) the model's own spread, if it has one.
    probabilities: (m, k) in the order of `classes`, all that were observed; a class that a fold never saw has 0.
    inspected: what `inspect` returned for each fold.
    """

    row: np.ndarray
    fold: np.ndarray
    repeat: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray
    spread: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    classes: np.ndarray | None = None
    inspected: tuple[Any, ...] = ()


def cross_validate(
    model: "Model",
    points: Points,
    values: np.ndarray,
    folds: Folds,
    sample_weight: np.ndarray | None = None,
    inspect: Callable[["Model", Fold], Any] | None = None,
) -> OutOfFold:
    """Fit a fresh copy of the model to each fold's training rows, and predict its test rows."""
    classes = np.unique(values) if model.kind == "classes" else None

    def run(fold: Fold) -> tuple[Any, ...]:
        weights = None if sample_weight is None else sample_weight[fold.train]
        fitted = clone(model).fit(points[fold.train], values[fold.train], weights)
        mean, spread = fitted.estimate(points[fold.test])
        seen = inspect(fitted, fold) if inspect else None
        if classes is None:
            return fold.test, fold.repeat, mean, spread, None, seen
        aligned = np.zeros((len(fold.test), len(classes)))
        aligned[:, np.searchsorted(classes, fitted.classes_)] = mean
        return fold.test, fold.repeat, fitted.decide(mean), None, aligned, seen

    results = with_progress(ordered_map(run, folds), len(folds), "fold")
    tests, repeats, predicted, spread, probabilities, inspected = zip(*results, strict=True)
    row, sizes = np.concatenate(tests), [len(test) for test in tests]
    return OutOfFold(
        row=row,
        fold=np.repeat(np.arange(len(folds)), sizes),
        repeat=np.repeat(repeats, sizes),
        observed=values[row],
        predicted=np.concatenate(predicted),
        spread=_joined(spread),
        probabilities=_joined(probabilities),
        classes=classes,
        inspected=inspected if inspect else (),
    )


def _joined(parts: tuple[Any, ...]) -> np.ndarray | None:
    return None if any(part is None for part in parts) else np.concatenate(parts)
