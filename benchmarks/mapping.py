"""The cost of a map's layers beside quantile-forest, ranger and faiss: python -m benchmarks.mapping

Times are CPU times on one thread. Each side grows its own forest, so their maps agree but are not equal.
"""

import argparse
from itertools import product

import faiss
import numpy as np
from quantile_forest import RandomForestQuantileRegressor
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

from benchmarks.landscapes import random_field
from benchmarks.measuring import heading, row, timed
from benchmarks.peers import HAS_R, in_r
from resurvey.config.models import ModelSettings
from resurvey.config.project import Target
from resurvey.config.validation import Validation
from resurvey.models.fitting import fit_and_validate
from resurvey.points import Observations, Points
from resurvey.preparation.training import prepare
from resurvey.uncertainty.applicability import Applicability
from resurvey.uncertainty.trial import Trial
from resurvey.validation.schemes import RandomFolds

MOST_GROWN = 1e6
"""Samples times layers, beyond which the three forests take too long to grow."""
PEER_CELLS = 16_384
"""The other forests are timed on this many cells and scaled up."""
RANGER = """
columns <- paste0("layer_", seq_len(as.integer(arguments[1])))
samples <- load("samples", c(columns, "z"))
cells <- load("cells", columns)
forest <- ranger::ranger(z ~ ., samples, num.trees = 500, min.bucket = 5, quantreg = TRUE,
                         mtry = max(1, length(columns) %/% 3), seed = 1, verbose = FALSE)
seconds <- cpu(predict(forest, cells, type = "quantiles", quantiles = c(0.05, 0.95), num.threads = 1))
writeBin(c(seconds, predict(forest, cells, num.threads = 1)$predictions), "result")
"""


def survey(side, texture, layers, samples):
    rng = np.random.default_rng(0)
    fields = [
        random_field((side, side), side / 4, rng).ravel() if texture == "smooth" else rng.standard_normal(side**2)
        for _ in range(layers)
    ]
    places = 100.0 * np.indices((side, side)).reshape(2, -1).T[:, ::-1]
    cells = Points(places, np.column_stack(fields).astype("float32"), tuple(f"layer_{n}" for n in range(layers)))
    sampled = cells[rng.choice(len(cells), samples, replace=False)]
    signal = np.sin(sampled.covariates) @ (1 / np.arange(1, layers + 1))
    return cells, Observations(sampled, signal + 0.3 * rng.standard_normal(samples))


def dissimilarity(cells, observations):
    """All layers weigh the same, which is the hardest case. Ours also counts the local density."""
    area = Applicability.fit(observations.points, RandomFolds().draw(observations.points))
    runs = 3 if observations.points.covariates.size < 1e6 else 1
    found, ours = timed(area, cells, runs=runs)

    def search():
        index = faiss.IndexFlatL2(area.samples.shape[1])
        index.add(area.samples.astype("float32"))
        return index.search(area.space(cells), 1)[0][:, 0]

    squared, peer = timed(search, runs=runs)
    np.testing.assert_allclose(found.dissimilarity**2, squared, atol=1e-4)
    yield ours, "faiss", peer, 1


def forest(cells, observations):
    """500 trees with 5 samples a leaf. Ours gives all seven layers, and the peers only the interval."""
    target, points, values, few = Target(), observations.points, observations.values, cells.covariates[:PEER_CELLS]
    if points.covariates.size > MOST_GROWN:
        return
    training = prepare(observations, cells, Validation(folds=2), target, 0)
    fit = fit_and_validate("forest", ModelSettings(method="random_forest"), target, training, 0)
    layers, ours = timed(Trial(fit, training, target).mapper(0).layers, cells, runs=2)
    rival = RandomForestQuantileRegressor(500, min_samples_leaf=5, max_features=1 / 3, random_state=0, n_jobs=-1)
    seconds = timed(rival.fit(points.covariates, values).set_params(n_jobs=1).predict, few, quantiles=[0.05, 0.95])[1]
    peers = {"quantile-forest": (seconds, RandomForestRegressor.predict(rival, few), 15)}
    if HAS_R:
        result = in_r(RANGER, few.shape[1], samples=np.column_stack([points.covariates, values]), cells=few)
        peers["ranger"] = (result[0], result[1:], 2)
    for name, (seconds, mean, goal) in peers.items():
        assert np.corrcoef(mean, layers["prediction.tif"][: len(few)])[0, 1] > 0.9, f"{name} makes another map"
        yield ours, name, seconds * len(cells) / len(few), goal


WORK = {"dissimilarity": dissimilarity, "forest": forest}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", default=list(WORK), choices=WORK)
    parser.add_argument("--textures", nargs="+", default=["smooth", "rough"], choices=["smooth", "rough"])
    parser.add_argument("--side", type=int, default=512, help="cells along the grid's side")
    parser.add_argument("--layers", nargs="+", type=int, default=[5, 20, 100])
    parser.add_argument("--samples", nargs="+", type=int, default=[200, 2000, 20_000])
    options = parser.parse_args()
    heading("Work", "Covariates", "Layers", "Samples", "Ours, ms", "Peer", "Its ms", "Times", "Target")
    for case in product(options.textures, options.layers, options.samples):
        data = survey(options.side, *case)
        for name in options.work:
            for ours, rival, peer, target in WORK[name](*data):
                row(name, *case, round(1000 * ours), rival, round(1000 * peer), peer / ours, target)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
