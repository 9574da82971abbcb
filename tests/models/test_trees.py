from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

from resurvey.models import forest, trees
from resurvey.models.boosting import Boosting
from resurvey.models.descent import flocks_pay
from resurvey.models.forest import Forest
from resurvey.models.likeness import alike_together
from resurvey.models.trees import Tree, Trees
from resurvey.points import Points
from small_survey import cells, samples


def noisy(size, seed=0):
    rng = np.random.default_rng(seed)
    points = Points.of(rng.uniform(0, 1000, (size, 2)), {name: rng.normal(size=size) for name in "abc"})
    return points, 2 * points.covariates[:, 0] + rng.normal(size=size)


@pytest.mark.parametrize(
    "maker", [RandomForestRegressor, ExtraTreesRegressor, RandomForestClassifier, ExtraTreesClassifier]
)
@given(
    size=st.sampled_from([1, 2, 30, 512, 513, 1500]),
    queries=st.sampled_from([1, 513, 1024, 1601, 4161]),
    columns=st.integers(1, 6),
    classes=st.sampled_from([1, 2, 8, 9]),
    decimals=st.sampled_from([0, 1, 6]),
    leaf=st.sampled_from([1, 1, 5]),
    flocks=st.booleans(),
    count=st.integers(1, 9),
)
def test_packed_trees_give_scikit_learns_values(maker, size, queries, columns, classes, decimals, leaf, flocks, count):
    rng = np.random.default_rng(size + columns)
    matrix, query = (rng.normal(size=(n, columns)).round(decimals).astype("float32") for n in (size, queries))
    classifies = hasattr(maker, "predict_proba")
    values = rng.integers(classes, size=size) if classifies else 1e6 + rng.normal(size=size)
    peer = maker(count, min_samples_leaf=leaf, random_state=0).fit(matrix, values)
    thresholds = peer.estimators_[0].tree_.threshold.astype("float32")
    query[::2] = rng.choice(np.concatenate([thresholds, np.nextafter(thresholds, np.float32(9))]), query[::2].shape)
    packed = Trees.of(map(Tree.of, peer.estimators_))
    with patch.multiple(trees, FEW_TREES=1, flocks_pay=lambda *_: flocks):
        (mean, deviation), leaves = packed.average(query), packed.leaves(query)
    np.testing.assert_allclose(packed.values[leaves].mean(axis=1), mean, rtol=1e-12)
    if classifies:
        np.testing.assert_array_equal(mean, peer.predict_proba(query))
    else:
        np.testing.assert_array_equal(mean[:, 0], peer.predict(query))
        np.testing.assert_allclose(deviation, np.std([tree.predict(query) for tree in peer], axis=0), atol=1e-4)


def test_flocks_are_chosen_where_neighbours_are_alike():
    packed = Forest(extra=True, trees=20).fit(*noisy(2000)).trees_
    rough = noisy(5000, 1)[0].covariates.astype("float32")
    smooth = np.sin(np.arange(5000, dtype="float32")[:, None] / np.float32([300, 500, 700]))
    chosen = [flocks_pay(cells, packed.splits, packed.sizes, packed.starts) for cells in (smooth, rough)]
    assert chosen == [True, False]


@given(st.integers(0, 700), st.sampled_from([0, 1, 1e38]), st.sampled_from([0, np.inf, np.nan]))
def test_ordering_keeps_every_row_once(size, scale, odd):
    matrix = (scale * np.random.default_rng(size).uniform(-3, 3, (size, 3))).astype("float32")
    matrix[::97, 0] = odd
    np.testing.assert_array_equal(np.sort(alike_together(matrix, np.ones(3))), np.arange(size))


def test_ordering_brings_alike_rows_together():
    matrix = np.random.default_rng(0).uniform(size=(64 * 64, 2)) * [1, 1000]
    runs = matrix[alike_together(matrix, np.array([1.0, 1000]))].reshape(64, 64, 2)
    assert (np.ptp(runs, axis=1).mean(axis=0) < [0.2, 200]).all()


@pytest.mark.parametrize("edges", [None, [0], [-1, 1]])
def test_boosting_gives_scikit_learns_values(edges):
    (points, values), query = noisy(200), noisy(1100, 1)[0]
    values = np.digitize(values, edges) if edges else (values - np.median(values)) / np.ptp(values)
    fitted = Boosting("classes" if edges else "numeric", trees=15).fit(points, values)
    peer = fitted.estimator(200, 3).fit(points.covariates, values)
    expected = getattr(peer, "predict_proba", peer.predict)(query.covariates)
    np.testing.assert_allclose(fitted.estimate(query).mean, expected, atol=1e-9)
    influence = fitted.summary()["relative_influence"]
    assert influence["a"] > 60 and sum(influence.values()) == pytest.approx(100)


def test_quantiles_follow_meinshausens_weights():
    (points, values), query = noisy(150), noisy(20, 1)[0]
    weights = np.random.default_rng(2).uniform(0.5, 2, 150)
    fitted = Forest(trees=10).fit(points, values, weights)
    own, reached = (fitted.trees_.leaves(fitted.columns_(where)) for where in (points, query))
    shared = (reached[:, None] == own) * weights[:, None]
    shares = (shared / shared.sum(axis=1, keepdims=True)).mean(axis=2)
    levels = [0.05, 0.47, 0.95]
    expected = [np.quantile(values, levels, weights=row, method="inverted_cdf") for row in shares]
    np.testing.assert_array_equal(fitted.quantiles(query, levels), expected)


def test_out_of_bag_predictions_never_see_the_site():
    points = noisy(100)[0]
    values = np.tile(np.random.default_rng(1).normal(size=100), 2)
    fitted = Forest(trees=50, leaf_size=1).fit(Points.join([points, points]), values)
    assert np.corrcoef(fitted.predict(points), values[:100])[0, 1] > 0.9
    assert np.corrcoef(fitted.out_of_bag(), values)[0, 1] < 0.25


def test_coordinates_draw_no_rectangles():
    """A map of rectangles changes along x or along y, so its mixed differences are mostly zero."""
    points, values = samples()
    surface = Forest(extra=True, trees=48).fit(points.select(()), np.sin(values))
    x, y = np.meshgrid(*(np.linspace(axis.min(), axis.max(), 150) for axis in points.coordinates.T))
    image = surface.predict(Points.of(np.column_stack([x.ravel(), y.ravel()]))).reshape(x.shape)
    straight = (np.abs(np.diff(image, axis=0)).mean() + np.abs(np.diff(image, axis=1)).mean()) / 2
    assert np.abs(np.diff(np.diff(image, axis=0), axis=1)).mean() > 0.6 * straight


def test_coordinates_can_be_switched_off():
    grid = cells()
    moved = Points(grid.coordinates[::-1], grid.covariates, grid.names)
    for coordinates in (True, False):
        fitted = Forest(trees=5, coordinates=coordinates).fit(*samples())
        assert np.array_equal(fitted.predict(grid), fitted.predict(moved)) != coordinates


def test_a_forest_keeps_to_its_memory(monkeypatch):
    monkeypatch.setattr(forest, "MOST_BYTES", 50_000)
    packed = Forest(extra=True, trees=10).fit(*noisy(3000)).trees_
    assert 10_000 < packed.splits.nbytes + packed.sizes.nbytes + packed.values.nbytes <= 50_000
