from contextlib import chdir

import geopandas
import pandas as pd
import rasterio
import shapely

from resurvey.config.reading import parse_config
from resurvey.engine.jobs import Jobs
from resurvey.engine.needs import Needs


def jobs_of(project):
    with chdir(project.save()):
        return Jobs(parse_config(project.config), project.folder)


def test_shards_follow_the_area_and_not_its_bounds(project):
    with rasterio.open(project.folder / "a.tif") as raster:
        bounds, crs = shapely.box(*raster.bounds), raster.crs
    project.config["grid"] = {"resolution": (bounds.area / 100e6) ** 0.5}
    assert jobs_of(project).shards == 13
    samples = pd.read_csv(project.folder / project.config["rounds"][0]["samples"])
    spots = shapely.MultiPoint(samples[["x", "y"]].to_numpy()).buffer((0.03 * bounds.area / len(samples) / 3) ** 0.5)
    geopandas.GeoSeries([spots & bounds], crs=crs).to_file(project.folder / "spots.gpkg")
    project.config["area"] = "spots.gpkg"
    assert jobs_of(project).shards == 1


def test_each_class_of_a_target_asks_for_memory(project):
    project.config["grid"] = {"resolution": 5}
    numeric = Needs(jobs_of(project))
    path = project.folder / project.config["rounds"][0]["samples"]
    samples = pd.read_csv(path)
    samples.assign(value=[f"type {row % 6}" for row in samples.index]).to_csv(path, index=False)
    project.config["targets"] = {"value": {"kind": "classes"}}
    classes = Needs(jobs_of(project))
    assert (numeric.outline.classes, classes.outline.classes) == (0, 6)
    assert classes.memory(None, 1, 8) > numeric.memory(None, 1, 8)


def test_a_grid_far_finer_than_its_rasters_is_noted(project):
    assert "as fine as" not in project.check()
    with rasterio.open(project.folder / "a.tif") as raster:
        project.config["grid"] = {"resolution": raster.res[0] / 20}
    assert "The grid is 20 times as fine as the finest raster" in project.check()
