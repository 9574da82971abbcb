"""The sampling designs: their estimates against a known truth, and the optimisers against their peers."""

import argparse

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.landscapes import random_field
from benchmarks.measuring import heading, row, timed
from resurvey.config.designs import Plan
from resurvey.designs.measures import spatial_imbalance
from resurvey.designs.planning import draw_plan
from resurvey.designs.strata import Clusters
from resurvey.points import Points
from resurvey.validation.estimates import ProbabilitySample


def iberia_with_scores(count):
    landscape = datasets.iberia()
    scores = PCA(count).fit_transform(scale(landscape.cells.covariates))
    return landscape.cells.with_extras(scores=scores), landscape.truth


def estimate(cells, truth, drawn):
    x, y = cells.coordinates[drawn.rows].T
    sites = drawn.table.assign(x=x, y=y, status="sampled", order=0)
    strata = pd.Series(cells.areas).groupby(cells.extras["stratum"].astype(str)).sum() if "stratum" in sites else None
    areas = {"": cells.areas.sum()} if strata is None else strata.to_dict()
    return ProbabilitySample(sites, drawn.design, areas, cells.areas.sum()).estimate(pd.Series(truth[drawn.rows]))


def frequency_check(cells, draws):
    """Whether cells come up as often as their written probabilities say, as the largest |z| over 100 blocks.

    The sum of 1 / probability over a block's sites has the block's number of cells as its expectation.
    """
    x, y = (pd.qcut(axis, 10, labels=False) for axis in cells.coordinates.T)
    blocks = np.unique(10 * x + y, return_inverse=True)[1]
    counts = np.bincount(blocks)
    sums = np.array([np.bincount(blocks[d.rows], 1 / d.table["inclusion_probability"], len(counts)) for d in draws])
    scores = ((sums.mean(axis=0) - counts) / (sums.std(axis=0) / np.sqrt(len(draws))))[counts >= 50]
    return f"{np.abs(scores).max():.1f} (under {norm.isf(0.005 / len(scores)):.1f})"


def probability(arguments):
    cells, truth = iberia_with_scores(5)
    stratified = Clusters.of(cells, 10, np.random.default_rng(0)).label(cells)
    wet = cells.covariates[:, 11]
    cases = {
        "random": ("random", cells, "at least 93"),
        "stratified": ("stratified", stratified, "93 to 97"),
        "two_stage": ("two_stage", cells, "93 to 97"),
        "systematic": ("systematic", cells, "at least 93"),
        "grts": ("grts", cells, "at least 93"),
        "grts, strata": ("grts", stratified, "at least 93"),
        "grts, unequal": ("grts", cells.with_extras(weight=wet), "at least 93"),
    }
    names = ("Bias in its standard errors", "Coverage %", "Target", "Stated / true error", "Frequencies, largest z")
    heading("Design", *names, "Imbalance")
    for label, (design, frame, target) in cases.items():
        plan, rng = Plan(size=arguments.size, design=design), np.random.default_rng(arguments.seed)
        draws = [draw_plan(frame, plan, rng) for _ in range(arguments.draws)]
        found = pd.DataFrame([vars(estimate(frame, truth, drawn)) for drawn in draws])
        bias = (found["mean"].mean() - truth.mean()) / found["mean"].sem()
        covered = 100 * ((found["lower"] <= truth.mean()) & (truth.mean() <= found["upper"])).mean()
        ratio = np.sqrt((found["standard_error"] ** 2).mean()) / found["mean"].std()
        weights = frame.extras.get("weight", frame.areas)
        imbalance = np.mean(
            [spatial_imbalance(cells.coordinates, weights, cells.coordinates[d.rows]) for d in draws[:20]]
        )
        row(
            label,
            f"{bias:+.1f}",
            f"{covered:.1f}",
            target,
            f"{ratio:.2f}",
            frequency_check(cells, draws),
            f"{imbalance:.2f}",
        )


def hypercube(arguments):
    cells = iberia_with_scores(5)[0]
    scores = cells.extras["scores"]
    plan = Plan(size=2, design="clhs", features="components")
    draw_plan(cells[:50], plan, np.random.default_rng(0))
    landscape = datasets.iberia()
    rows = np.random.default_rng(0).choice(len(cells), 2000, replace=False)
    forest = RandomForestRegressor(500, max_features=1 / 3, min_samples_leaf=5)
    peer = timed(lambda: forest.fit(cells.covariates[rows], landscape.truth[rows]))[1]
    heading("cLHS sites", "Stratum objective", "Target", "Correlation error (under 0.5)", "Seconds", "500-tree forest")
    for size, target in ((100, 35), (500, 250)):
        edges = np.quantile(scores, np.arange(1, size) / size, axis=0).T
        for seed in range(arguments.seed, arguments.seed + arguments.repeats):
            sized, rng = plan.model_copy(update={"size": size}), np.random.default_rng(seed)
            drawn, seconds = timed(draw_plan, cells, sized, rng)
            sites = scores[drawn.rows]
            counts = [np.bincount(np.searchsorted(*pair), minlength=size) for pair in zip(edges, sites.T, strict=True)]
            error = np.abs(np.corrcoef(sites.T) - np.corrcoef(scores.T)).sum()
            row(size, np.abs(np.array(counts) - 1).sum(), target, f"{error:.2f}", f"{seconds:.2f}", f"{peer:.2f}")


def feature_sets():
    """262,144 cells in ten dimensions or fewer."""
    rng = np.random.default_rng(0)
    fields = np.column_stack([random_field((512, 512), reach, rng).ravel() for reach in np.geomspace(10, 200, 20)])
    yield "20 smooth fields, 10 components", PCA(10).fit_transform(fields)
    yield "skewed, 4 dimensions", scale(np.exp(0.7 * fields[:, ::5]))
    yield "10 independent normals", rng.standard_normal((512**2, 10))


def coverage(arguments):
    heading("200 sites on 262,144 cells", "Seconds", "KMeans", "Times faster (10)", "Mean squared distance (+0.5%)")
    for label, scores in feature_sets():
        scores = scores.astype(arguments.precision)
        cells = Points.of(np.indices((512, 512)).reshape(2, -1).T, scores=scores)
        figures = []
        for seed in range(arguments.seed, arguments.seed + arguments.repeats):
            rng, means = np.random.default_rng(seed), KMeans(200, random_state=seed)
            drawn, seconds = timed(draw_plan, cells, Plan(size=200), rng)
            peer = timed(means.fit, scores)[1]
            theirs = pairwise_distances_argmin_min(means.cluster_centers_, scores)[0]
            errors = [
                (pairwise_distances_argmin_min(scores, scores[rows])[1] ** 2).mean() for rows in (drawn.rows, theirs)
            ]
            figures.append([seconds, peer, *errors])
        seconds, peer, ours, theirs = np.mean(figures, axis=0)
        row(label, f"{seconds:.2f}", f"{peer:.1f}", f"{peer / seconds:.0f}", f"{ours / theirs - 1:+.2%}")


PARTS = {"probability": probability, "hypercube": hypercube, "coverage": coverage}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--precision", choices=("float32", "float64"), default="float64", help="of KMeans' input")
    given = parser.parse_args()
    with threadpool_limits(1):  # idle BLAS threads spin, which would count as CPU time
        for part in given.parts:
            PARTS[part](given)
