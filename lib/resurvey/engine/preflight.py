"""Reads the headers of all layers and every sample table, to stop a run before its first job and to outline it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio

from resurvey.config.designs import Plan
from resurvey.config.project import Config, Round
from resurvey.config.reading import key_name
from resurvey.config.samples import Variable
from resurvey.data.aligned import Aligned
from resurvey.data.field import read_plans
from resurvey.data.inventory import inspect
from resurvey.data.ledger import Ledger, read_ledger
from resurvey.data.record import unread_sheets
from resurvey.data.samples.batches import Request
from resurvey.data.samples.checks import FEWEST_SAMPLES
from resurvey.data.samples.joining import read_batches
from resurvey.data.samples.results import is_blank
from resurvey.data.sources import Sources, open_files, open_sources
from resurvey.data.terrain import Terrain
from resurvey.data.zones import read_zones
from resurvey.engine.next_round import check_next_round
from resurvey.engine.outline import Outline, RoundOutline
from resurvey.errors import Problems, suggestion, under
from resurvey.files import matches
from resurvey.layout import Layout
from resurvey.models.checks import check_mappable, check_model, check_transforms

Keys = tuple[str | int, ...]


class Preflight(NamedTuple):
    """What could be read. The outline is there if both the layers and the samples are."""

    sources: Sources | None
    ledger: Ledger | None
    outline: Outline | None


def preflight(config: Config, layout: Layout) -> Outline:
    """Raises an `InputError` with all problems."""
    problems = Problems()
    outline = examine(config, layout, problems).outline
    problems.raise_any()
    assert outline
    return outline


def examine(config: Config, layout: Layout, problems: Problems) -> Preflight:
    """Check each input as far as the problems with the others allow."""
    absent = _check_paths(config, layout, problems)
    sources = ledger = outline = None
    with problems.noted():
        sources = _sources(config, absent)
    for label, settings in config.models.items():
        with problems.noted():
            check_model(label, settings, config.targets, [*sources.names, *config.variables()] if sources else None)
    if sources and not problems.messages:
        with problems.noted():
            check_mappable(config.models, sources.names)
    for key, check in FILE_CHECKS.items():
        if sources and getattr(config, key) and not any(keys[0] == key for keys in absent):
            with problems.noted():
                check(config, sources, layout)
    if sources and not any(keys[0] == "sites" or "plan" in keys for keys in absent):
        with problems.noted():
            Terrain(sources, config.waiting_plan or Plan(size=1), config.sites)
    with problems.noted():
        ledger = _ledger(config, sources, layout, absent, problems)
    if sources and ledger:
        with problems.noted():
            outline = _outline(config, sources, ledger, layout, problems)
    if sources and outline and not problems.messages:
        with problems.noted():
            check_next_round(config, sources.grid, outline.rounds, FEWEST_SAMPLES)
    return Preflight(sources, ledger, outline)


def _check_paths(config: Config, layout: Layout, problems: Problems) -> set[Keys]:
    """The keys that name a file which cannot be read."""
    absent = set()
    for keys, path in config.inputs():
        found, place = matches(path), key_name(keys).removesuffix(".path")
        if any(file.resolve().is_relative_to(layout.results.resolve()) for file in [Path(path), *found]):
            message = f"{path} lies in {layout.results}/, which a run overwrites. Copy it to another folder."
        elif not found and not path.startswith("/vsi") and ":" not in path.partition("/")[0][2:]:  # GDAL's own names
            siblings = sorted(str(file) for file in Path(path).parent.glob("*.*"))[:1000]
            advice = suggestion(path, siblings) if siblings else ""
            message = f"{path} does not exist in {Path.cwd()}. {advice if advice.startswith('Did') else ''}".strip()
        else:
            continue
        problems.messages.append(f"{place}: {message}")
        absent.add(keys)
    return absent


def _sources(config: Config, absent: set[Keys]) -> Sources | None:
    """Where a file is missing there is no grid, but the others are still opened."""
    if not any(keys[0] in ("covariates", "area") for keys in absent):
        return open_sources(config.covariates, config.area, config.grid)
    present = {name: entry for name, entry in config.covariates.items() if ("covariates", name, "path") not in absent}
    open_files(present, None if ("area", "path") in absent else config.area)
    return None


def _check_zones(config: Config, sources: Sources, _: Layout) -> None:
    assert config.zones
    read_zones(config.zones, sources.grid)


def _check_points(config: Config, sources: Sources, layout: Layout) -> None:
    assert config.points
    with under("points"):
        rounds = [Round(samples=[config.points])]
        read_ledger(rounds, config.columns, {}, sources.grid.crs, layout.field, _layer_columns(sources))


def _check_focus(config: Config, sources: Sources, _: Layout) -> None:
    if area := config.validation.area:
        with under("validation.area"):
            Aligned(sources.grid, mask=True, **area.given())


def _check_applied(config: Config, sources: Sources, _: Layout) -> None:
    problems = Problems()
    for label in config.apply:
        with problems.noted():
            other = config.applied(label)
            with under(f"apply.{label}"):
                open_sources(other.covariates, other.area, other.grid)
    problems.raise_any()


FILE_CHECKS: dict[str, Callable[[Config, Sources, Layout], None]] = {
    "zones": _check_zones,
    "points": _check_points,
    "validation": _check_focus,
    "apply": _check_applied,
}


def _layer_columns(sources: Sources | None) -> dict[str, Variable]:
    return Variable.of_layers(sources.names, sources.labels) if sources else {}


def _ledger(
    config: Config, sources: Sources | None, layout: Layout, absent: set[Keys], problems: Problems
) -> Ledger | None:
    """Without a grid the tables are still read, and where one is missing the others are."""
    crs = sources.grid.crs if sources else config.grid.crs or config.columns.crs or "EPSG:3857"
    variables = _layer_columns(sources) | config.variables()
    if any(keys[0] == "rounds" and keys[2] == "samples" for keys in absent):
        rounds = [
            trip.model_copy(update={"samples": [file for file in trip.samples if matches(file.path)]})
            for trip in config.rounds
        ]
        request = Request(config.targets, variables, crs, read_plans(layout.field))
        batches = read_batches(rounds, config.columns, request, problems)
        problems.messages += [message for batch in batches for message in batch.faults.values()]
        return None
    ledger = read_ledger(config.rounds, config.columns, config.targets, crs, layout.field, variables, problems)
    with problems.noted():
        ledger.check_targets()
    return ledger


def _outline(config: Config, sources: Sources, ledger: Ledger, layout: Layout, problems: Problems) -> Outline:
    """Samples count if they lie on the grid or bring their covariates. An area cuts the grid, but the layers go on, so
    their cells are read where the samples beyond it could decide whether a target is mapped."""
    grid, (x, y) = sources.grid, ledger.origins[["x", "y"]].to_numpy().T
    placed = (grid.cell_of(x, y) >= 0) | np.all([~is_blank(ledger.variables[name]) for name in sources.names], axis=0)
    if config.area and _rounds(config, ledger, placed) != _rounds(config, ledger, ~np.isnan(x)):
        placed = ledger.overlaid(inspect(config.covariates, config.area, config.grid)).reasons() == ""
    else:
        ledger.check_places(grid)
    classes = 0
    for name, (_, values) in _usable_values(ledger, placed).items():
        classes = max(classes, len(set(values)) * (config.targets[name].kind == "classes"))
        with problems.noted():
            check_transforms(name, config.targets[name], config.models, values)
    rounds = _rounds(config, ledger, placed)
    linked = {path: files for _, path in config.inputs() if (files := _linked(matches(path)))}
    cells, notes = grid.height * grid.width, unread_sheets(layout.field, ledger)
    return Outline(cells, ceil(cells * sources.share_inside()), classes, list(sources.names), rounds, notes, linked)


def _usable_values(ledger: Ledger, placed: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By target, the rounds and the values of the training samples among the `placed` rows."""
    origins, found = ledger.origins, {}
    usable = placed & (ledger.reasons() == "") & (origins["purpose"] == "training").to_numpy()
    for name, measured in ledger.measurements.items():
        rows = measured.first_rows
        found[name] = origins["round"].to_numpy()[rows[usable[rows]]], measured.values[usable[rows]]
    return found


def _rounds(config: Config, ledger: Ledger, placed: np.ndarray) -> list[RoundOutline]:
    usable = {name: numbers for name, (numbers, _) in _usable_values(ledger, placed).items()}
    rounds, sheets = [], []
    for number, trip in enumerate(config.rounds, 1):
        if number == config.pending:
            rounds.append(RoundOutline(number, sampled=False, planned=True))
        elif trip.samples:
            sheets += [str(ledger.request.plans[code].sheet) for code in ledger.plans.get(number, [])]
            counts = {name: int((first <= number).sum()) for name, first in usable.items()}
            skipped = {name: _too_few(count) for name, count in counts.items() if count < FEWEST_SAMPLES}
            targets = [name for name in counts if name not in skipped]
            rows = int((ledger.origins["round"] <= number).sum())
            rounds.append(RoundOutline(number, True, bool(trip.plan), rows, targets, skipped, sorted(set(sheets))))
    return rounds


def _too_few(count: int) -> str:
    return f"a map needs {FEWEST_SAMPLES} samples, and it has {count}" if count else "it has no samples to train on yet"


def _linked(paths: Iterable[Path], depth: int = 5) -> list[str]:
    """The files that virtual rasters are made of."""
    files = []
    for path in paths:
        if path.suffix.lower() == ".vrt" and depth:
            with suppress(rasterio.RasterioIOError), rasterio.open(path) as raster:
                files += [*raster.files[1:], *_linked(map(Path, raster.files[1:]), depth - 1)]
    return files
