"""What the covariates amount to: the layers in use, their classes, the cells that they cover and those they lose."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from rasterio.windows import Window

from resurvey.config.covariates import Area, Covariate, GridSettings
from resurvey.data.census import Census, take_census
from resurvey.data.framing import fineness, reaches_beyond
from resurvey.data.grid import Grid
from resurvey.data.layers import Layer
from resurvey.data.overlay import Overlay, gather, overlay
from resurvey.data.sources import Sources, open_sources

LARGE_LOSS = 0.1
MUCH_FINER = 10.5


class Inventory:
    """The stack as its summary describes it, with values at samples read from the source files."""

    def __init__(self, summary: dict[str, Any], sources: Sources | None = None) -> None:
        self._summary = summary
        self._sources = sources
        self.grid = sources.grid if sources else Grid.from_json(summary["grid"])
        self.layers = [_layer(entry) for entry in summary["layers"]]
        self.names = tuple(layer.name for layer in self.layers)
        self.labels = {layer.name: dict(layer.labels) for layer in self.layers if layer.categorical}
        self.levels = {name: tuple(labels) for name, labels in self.labels.items()}
        self.valid_count: int = summary["valid_count"]
        self.valid_area: float = summary["valid_area"]
        self.notes: list[str] = summary["notes"]

    def summary(self) -> dict[str, Any]:
        """The content of `stack.json`."""
        return self._summary

    def at(self, geometries: Any) -> Overlay:
        """The layers' values at points or polygons in the grid's CRS, wherever the source files have them."""
        return overlay(geometries, self.grid, self.layers, self._lookup)

    @cached_property
    def sources(self) -> Sources:
        if self._sources:
            return self._sources
        config = self._summary["config"]
        covariates = {name: Covariate(**entry) for name, entry in config["covariates"].items()}
        area = config["area"] and Area(**config["area"])
        sources = open_sources(covariates, area, GridSettings(**config["grid"]))
        return replace(sources, dropped=self._summary["dropped"])

    def _lookup(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        def read(window: Window) -> np.ndarray:
            return np.concatenate([self.sources.read(window), self.sources.inside(window)[None]])

        self.sources.prepare()
        return gather(read, len(self.layers) + 1, rows, columns, self.sources.block)


def inspect(
    covariates: Mapping[str, Covariate],
    area: Area | None,
    settings: GridSettings,
    count: Callable[[Sources], Census] = take_census,
    keep_constant: bool = False,
) -> Inventory:
    """Read all cells, and drop constant layers. It writes nothing, unless `count` does."""
    sources = open_sources(covariates, area, settings)
    census = count(sources)
    constants: dict[str, float] = {}
    while not keep_constant and (constant := _constant_layers(sources, census)):
        constants |= constant
        sources = replace(sources, dropped=list(constants))
        census = count(sources)  # a dropped layer must cost no cells
    config = {
        "covariates": {name: entry.given() for name, entry in covariates.items()},
        "area": area and area.given(),
        "grid": settings.given(),
    }
    notes = [f"The layer '{name}' is {value:g} everywhere, so it is dropped." for name, value in constants.items()]
    return Inventory(_summary(sources, census, notes) | {"dropped": list(constants), "config": config}, sources)


def _constant_layers(sources: Sources, census: Census) -> dict[str, float]:
    """Constant layers; first those that lose cells, since others may vary on the cells that come back."""
    constant = census.low == census.high
    if (constant & (census.lost > 0)).any():
        constant &= census.lost > 0
    return {sources.layers[index].name: float(census.low[index]) for index in np.flatnonzero(constant)}


def _summary(sources: Sources, census: Census, notes: list[str]) -> dict[str, Any]:
    grid = sources.grid
    layers = [_entry(layer, index, census) for index, layer in enumerate(sources.layers)]
    warnings = []
    for entry in layers:
        if alone := entry["cells_lost_alone"] * (len(layers) > 1 or sources.area is not None):
            share = alone / (alone + census.valid_count)
            notes.append(f"Gaps in '{entry['name']}' alone cost the maps {alone:,} cells ({share:.1%}).")
            warnings += notes[-1:] * (share > LARGE_LOSS)
    if (finer := fineness(grid, sources.files)) > MUCH_FINER:
        notes.append(
            f"The grid is {finer:,.0f} times as fine as the finest raster. Check the unit of `grid.resolution`."
        )
    if sources.area and reaches_beyond(sources.area, grid):
        notes.append(f"The area ({sources.area.path}) reaches beyond the finest raster. The maps end where that does.")
    return {
        "grid": grid.to_json() | {"crs_name": grid.crs.name, "spacing": grid.spacing},
        "area_count": census.area_count,
        "valid_count": census.valid_count,
        "valid_area": census.valid_area,
        "layers": layers,
        "notes": notes,
        "warnings": warnings,
    }


def _entry(layer: Layer, index: int, census: Census) -> dict[str, Any]:
    counts = sorted(census.classes.get(index, {}).items())
    return {
        "name": layer.name,
        "path": layer.path,
        "categorical": layer.categorical,
        "unit": layer.unit,
        "bilinear": layer.bilinear,
        "minimum": float(census.low[index]),
        "maximum": float(census.high[index]),
        "cells_lost": int(census.lost[index]),
        "cells_lost_alone": int(census.lost_alone[index]),
        "classes": [{"code": code, "name": layer.labels.get(code, str(code)), "cells": n} for code, n in counts],
    }


def _layer(entry: dict[str, Any]) -> Layer:
    labels = {level["code"]: level["name"] for level in entry["classes"]}
    return Layer(entry["name"], entry["path"], entry["categorical"], entry["unit"], labels, entry["bilinear"])
