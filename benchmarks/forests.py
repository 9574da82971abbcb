"""Prediction by packed trees beside scikit-learn's own, on the same trees and one thread, and the size of models.

python -m benchmarks.forests                # every size
python -m benchmarks.forests --leaf-size 1  # fully grown trees
python -m benchmarks.forests --memory       # a default forest of 100,000 samples
"""

import argparse
import pickle
import resource
from itertools import cycle, islice, product

import numpy as np
from sklearn import ensemble

from benchmarks.landscapes import random_field
from benchmarks.measuring import timed
from resurvey.models.boosting import Boosting
from resurvey.models.forest import Forest
from resurvey.models.trees import Tree, Trees
from resurvey.points import Points

PEERS = {
    "forest": ensemble.RandomForestRegressor(max_features=1 / 3),
    "extra trees": ensemble.ExtraTreesRegressor(max_features=1 / 3),
    "forest, 5 classes": ensemble.RandomForestClassifier(),
    "extra trees, 5 classes": ensemble.ExtraTreesClassifier(),
}


def survey(samples, layers, smooth, side=512):
    """The cells' covariates in rows, the sampled cells and their values."""
    rng = np.random.default_rng(0)
    fields = (random_field((side, side), 150, rng) if smooth else rng.normal(size=side**2) for _ in range(layers))
    cells = np.column_stack([field.ravel().astype("float32") for field in fields])
    rows = rng.choice(len(cells), samples, replace=False)
    a, b, c, d = cells[rows, :4].T
    return cells, rows, a + np.sin(2 * b) + 0.5 * c * d + 0.5 * rng.normal(size=samples)


def predictors(name, matrix, values, trees, leaf_size):
    """Scikit-learn's prediction and ours, as functions of a matrix."""
    if name == "boosting":
        model = Boosting(trees=trees, leaf_size=leaf_size)
        names = tuple(map(str, range(matrix.shape[1])))
        model.fit(Points(np.zeros((len(matrix), 2)), matrix, names), values)
        # The same scaled target, since rounding decides between tied splits.
        peer = model.estimator(*matrix.shape).fit(matrix, (values - model.centre_) / model.unit_)
        return (
            lambda cells: model.centre_ + model.unit_ * peer.predict(cells),
            lambda cells: model.predict(Points(cells[:, :2], cells, names)),
        )
    if "classes" in name:
        values = np.digitize(values, np.quantile(values, [0.2, 0.4, 0.6, 0.8]))
    grown = min(trees, max(10, 2_000_000 // matrix.size))  # large trees are slow to grow, so they are reused
    peer = PEERS[name].set_params(n_estimators=grown, min_samples_leaf=leaf_size, random_state=0).fit(matrix, values)
    peer.estimators_, peer.n_estimators = list(islice(cycle(peer.estimators_), trees)), trees
    packed = Trees.of(map(Tree.of, peer.estimators_))
    return getattr(peer, "predict_proba", peer.predict), lambda cells: packed.average(cells)[0].squeeze()


def speed(options):
    print("| Model | Samples | Layers | Covariates | scikit-learn, ns a cell and tree | Ours | Times | Target |")
    print("|---|---|---|---|---|---|---|---|")
    for samples, layers, smooth in product(options.samples, options.layers, (True, False)):
        cells, rows, values = survey(samples, layers, smooth)
        for name in options.models:
            theirs, ours = predictors(name, cells[rows], values, options.trees, options.leaf_size)
            (expected, slow), (found, fast) = (timed(side, cells[: options.cells], runs=2) for side in (theirs, ours))
            np.testing.assert_allclose(found, expected, atol=1e-9)
            unit, target = 1e9 / len(found) / options.trees, "" if name == "boosting" else 5 if samples == 2000 else 2
            figures = f"{slow * unit:.1f} | {fast * unit:.1f} | {slow / fast:.1f} | {target}"
            print(f"| {name} | {samples} | {layers} | {'smooth' if smooth else 'rough'} | {figures} |", flush=True)


def memory():
    cells, rows, values = survey(100_000, 20, smooth=True)
    points = Points(cells[:, :2].astype(float), cells, tuple(map(str, range(20))))
    print(
        "| Model | Fit, s | Stored, MB | Microseconds a cell | Peak so far, MB (limit 1,500) |\n|---|---|---|---|---|"
    )
    for name, model in {"forest": Forest(), "extra trees": Forest(extra=True), "boosting": Boosting()}.items():
        seconds, size = timed(model.fit, points[rows], values)[1], len(pickle.dumps(model)) / 1e6
        cost = timed(model.estimate, points[:50_000], runs=2)[1] / 50_000 * 1e6
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(f"| {name} | {seconds:.0f} | {size:.0f} | {cost:.1f} | {peak:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, nargs="+", default=[200, 2000, 20_000])
    parser.add_argument("--layers", type=int, nargs="+", default=[5, 20, 100])
    parser.add_argument("--models", nargs="+", default=[*PEERS, "boosting"], choices=[*PEERS, "boosting"])
    parser.add_argument("--trees", type=int, default=500)
    parser.add_argument("--leaf-size", type=int, default=5)
    parser.add_argument("--cells", type=int, default=32_768)
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    memory() if options.memory else speed(options)


if __name__ == "__main__":
    main()
