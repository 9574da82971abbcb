import numpy as np
import pytest
import rasterio
from pyproj import CRS
from rasterio.windows import Window

from resurvey.data.grid import Grid
from resurvey.data.pyramids import squares_of
from resurvey.data.rasters import RasterInfo, plain_tiff, write_cog


@pytest.mark.parametrize("classes", [{}, dict.fromkeys(range(9), "class")])
def test_overviews_and_statistics_of_a_mostly_empty_raster(tmp_path, classes):
    grid, info = Grid(1301, 2503, rasterio.Affine(10, 0, 0, 0, -10, 0), CRS(32633)), RasterInfo("a", classes=classes)
    (kind, nodata), squares = info.storage, set()
    whole = np.full((1302, 2504), np.nan)
    with plain_tiff(tmp_path / "plain.tif", grid, 1, info.storage, (256, 256)) as raster:
        for window in (Window(501, 3, 40, 600), Window(2400, 1200, 103, 101)):
            part = np.random.default_rng(0).integers(9, size=(window.height, window.width)).astype(kind)
            raster.write(part, 1, window)
            whole[window.toslices()], squares = part, squares | squares_of(window)
    write_cog(tmp_path / "plain.tif", grid, squares, tmp_path / "map.tif", info)

    with rasterio.open(tmp_path / "map.tif") as raster:
        assert raster.overviews(1) == [2, 4, 8] and raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        found = [float(raster.tags(1)[f"STATISTICS_{name}"]) for name in ("MINIMUM", "MAXIMUM", "MEAN", "STDDEV")]
    np.testing.assert_allclose(found, [0, 8, np.nanmean(whole), np.nanstd(whole)])
    with rasterio.open(tmp_path / "map.tif", overview_level=0) as raster:
        half = raster.read(1)
    means = np.ma.masked_invalid(whole).reshape(651, 2, 1252, 2).mean(axis=(1, 3)).filled(np.nan)
    np.testing.assert_allclose(half, np.nan_to_num(whole[::2, ::2], nan=nodata) if classes else means, 1e-6)
    with rasterio.open(tmp_path / "map.tif", overview_level=2) as raster:
        assert raster.read(1, masked=True)[[20, 155, 100], [65, 305, 150]].mask.tolist() == [False, False, True]
