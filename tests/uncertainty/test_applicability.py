import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from resurvey.points import Points
from resurvey.uncertainty.applicability import Applicability
from resurvey.uncertainty.proximity import nearest_and_count
from resurvey.validation.folds import Fold, Folds
from resurvey.validation.schemes import RandomFolds
from small_survey import cells, samples


@given(st.integers(1, 700), st.sampled_from([1, 3, 50, 1501]), st.integers(1, 9), st.floats(0, 2), st.integers(0, 99))
def test_the_search_equals_all_distances(places, count, axes, radius, seed):
    rng = np.random.default_rng(seed)
    places, known = (rng.normal(size=(size, axes)) * 0.3 ** np.arange(axes) for size in (places, count))
    distances = cdist(places, known)
    nearest, near = nearest_and_count(places, known, radius)
    np.testing.assert_allclose(nearest, distances.min(axis=1), 1e-12)
    np.testing.assert_equal(near, (distances < radius).sum(axis=1))


def test_a_place_gets_the_same_bits_in_any_company():
    rng = np.random.default_rng(0)
    places, known = (rng.normal(size=(40_000, 5)) * [5, 2, 1, 0.1, 0.1]).astype("float32"), rng.normal(size=(2001, 5))
    parts = [nearest_and_count(part, known, 0.7) for part in np.split(places, [1, 70, 1000])]
    np.testing.assert_equal(np.hstack(parts), np.array(nearest_and_count(places, known, 0.7)))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-6), ("float32", 1e-4)])
def test_it_matches_cast(shared, dtype, tolerance):
    train, query = (pd.read_csv(shared / f"reference/ebergotzen_{name}.csv") for name in ("train", "query"))
    expected = json.loads((shared / "reference/values.json").read_text())["ebergotzen_aoa"]
    known, places = (Points.of(table[["x", "y"]], table[list(expected["weights"])]) for table in (train, query))
    tests = [train["fold"].to_numpy() == number for number in train["fold"].unique()]
    folds = Folds([Fold(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests])
    area = Applicability.fit(known, folds, expected["weights"])
    found = area(replace(places, covariates=places.covariates.astype(dtype)))
    assert area.threshold == pytest.approx(expected["threshold"], 1e-6)
    np.testing.assert_allclose(area.held_out(folds), train["dissimilarity"][np.hstack([f.test for f in folds])], 1e-6)
    np.testing.assert_allclose(found.dissimilarity, query["dissimilarity"], tolerance)
    np.testing.assert_equal([found.inside, found.density], query[["inside_aoa", "local_density"]].to_numpy().T)


def test_excluded_samples_are_no_reference_for_their_fold():
    points = Points.of(np.zeros((3, 2)), {"a": [0, 1, 3]})
    area = Applicability.fit(points, Folds([Fold(train=np.array([2]), test=np.array([0]))]))
    assert area.threshold == pytest.approx(3 / 2)


def test_an_unsampled_class_lies_outside_even_without_importance():
    known = Points.of(np.zeros((8, 2)), {"a": range(8), "soil": [10, 20] * 4})
    known = replace(known, levels={"soil": (10, 20, 99)})
    area = Applicability.fit(known, RandomFolds(4).draw(known.with_extras(site=np.arange(8))), {"a": 1, "soil": -1})
    found = area(replace(known[:2], covariates=np.array([[3.0, 20], [3.0, 99]])))
    assert found.inside.tolist() == [True, False] and found.density[1] == 0


def test_without_covariates_it_measures_distance_on_the_ground():
    known, grid = samples()[0].select(()), cells().select(())
    known = known[known.coordinates[:, 0] < np.median(grid.coordinates[:, 0])]
    found = Applicability.fit(known, RandomFolds().draw(known))(grid)
    distance = cdist(grid.coordinates, known.coordinates).min(axis=1)
    np.testing.assert_allclose(found.dissimilarity * distance.max() / found.dissimilarity.max(), distance, atol=1e-6)
    assert found.inside[distance == 0].all() and not found.inside[distance > 900].any()


def test_classes_alone_apply_where_their_combination_was_sampled():
    known = Points.of(np.arange(40).reshape(20, 2), {"soil": [1, 2] * 10, "use": [5, 6] * 10}, ["soil", "use"])
    area = Applicability.fit(known, RandomFolds().draw(known))
    found = area(replace(known[:2], covariates=np.array([[1, 5], [1, 6]], "float32")))
    assert (found.inside.tolist(), found.density.tolist()) == ([True, False], [10, 0])
