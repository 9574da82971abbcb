"""The stack and its principal components."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from resurvey.config.covariates import Area, Components, Covariate, GridSettings
from resurvey.data.rasters import RasterInfo
from resurvey.data.stack import TILE, Stack
from resurvey.data.storing import store_stack
from resurvey.data.tables import write_table
from resurvey.data.tiles import write_rasters
from resurvey.layout import Layout


def build_stack(
    covariates: Mapping[str, Covariate], area: Area | None, grid: GridSettings, components: Components, layout: Layout
) -> Stack:
    """Write `stack.tif`, `stack.json`, `domain.npz` and `components.csv`."""
    stack = store_stack(covariates, area, grid, components, layout.covariates)
    write_table(_loadings(stack), layout.covariates / "components.csv")
    return stack


def write_components(layout: Layout, tile: int = TILE) -> None:
    """Write `components.tif`, a band for each component. Without layers that vary, it is one band of zeros."""
    stack = Stack.open(layout.covariates)
    components = stack.components
    info = RasterInfo("Principal components of the covariates", bands=components.names, compression="zstd")
    scores = components.transform if components.count else lambda points: np.zeros(len(points))
    write_rasters(
        stack, lambda points: {"components.tif": scores(points)}, {"components.tif": info}, layout.covariates, tile
    )


def _loadings(stack: Stack) -> pd.DataFrame:
    """A row for each component, with its variance and a loading for each layer or class."""
    components, names = stack.components, stack.names
    columns = [
        names[layer] if code is None else f"{names[layer]}={stack.labels[names[layer]][code]}"
        for layer, code in components.columns
    ]
    explained = components.explained[: components.count]
    table = pd.DataFrame(
        {
            "component": components.names,
            "variance": components.variances[: components.count],
            "explained_variance": explained,
            "cumulative": explained.cumsum(),
        }
    )
    return pd.concat([table, pd.DataFrame(components.loadings, columns=columns)], axis=1)
