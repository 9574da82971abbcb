"""Play one repeat of the rehearsal with every design, and join the repeats into curves."""

import numpy as np
import pandas as pd

from resurvey.config.designs import DesignName, Plan
from resurvey.config.models import ModelSettings
from resurvey.config.project import Config
from resurvey.config.rehearsal import Truth
from resurvey.data.ledger import Ledger
from resurvey.data.stack import Stack
from resurvey.data.tables import write_table
from resurvey.data.terrain import Terrain, scored
from resurvey.errors import InputError
from resurvey.files import load, read_json, save
from resurvey.layout import Layout
from resurvey.points import Observations, Points
from resurvey.progress import with_progress
from resurvey.rehearsal.curves import curves
from resurvey.rehearsal.playing import State, World, played
from resurvey.rehearsal.truth import simulated
from resurvey.seeds import seed_for
from resurvey.stages.draw import field_constraints

MOST_CLASSES = 100
LEAST_TRUTH = 0.5  # of the map's cells


def rehearse(repeat: int, config: Config, mapped: int | None, layout: Layout) -> None:
    """`mapped` is the round of the target's latest map, whose samples the surveys start from."""
    try:
        save(layout.played(repeat), _repeat(repeat, config, mapped, layout))
    except InputError as error:
        raise InputError(f"rehearsal: {error}") from None


def join_repeats(repeats: int, layout: Layout) -> None:
    table = pd.concat([load(layout.played(repeat)) for repeat in range(1, repeats + 1)], ignore_index=True)
    write_table(table, layout.rehearsal / "repeats.csv")
    write_table(curves(table), layout.rehearsal / "curves.csv")


def _repeat(repeat: int, config: Config, mapped: int | None, layout: Layout) -> pd.DataFrame:
    stack, rehearsal, waiting = Stack.open(layout.covariates), config.rehearsal, config.waiting_plan
    state, rounds = _start(config, mapped, stack, layout, seed_for(config.seed, "rehearsal", repeat)), rehearsal.rounds
    size = config.rehearsal_size(len(state.rows))

    def play(start: State, plan: Plan, count: int) -> list[State]:
        extras = Terrain(stack, plan, config.sites)(start.world.cells).extras
        return list(played(start, [plan] * count, extras))

    if mapped is None:
        assert waiting
        state, rounds = play(state, waiting.parts(has_map=False)[-1], 1)[0], rounds - 1
    rows = []
    for design in with_progress(rehearsal.designs, len(rehearsal.designs), "design"):
        for number, found in enumerate([state, *play(state, _plan(design, size, waiting), rounds)], mapped or 1):
            rows.append((design, repeat, number, len(found.rows), found.error))
    return pd.DataFrame(rows, columns=["design", "repeat", "round", "samples", "error"])


def _plan(design: DesignName, size: int, waiting: Plan | None) -> Plan:
    """With the waiting plan's options if it has this design, unless they fix the size."""
    own = waiting.parts(has_map=True)[-1] if waiting and waiting.purpose == "training" else None
    if own and own.design == design and (own.size == size or not isinstance(own.allocation, dict)):
        return own.model_copy(update={"size": size})
    return Plan(size=size, design=design)


def _start(config: Config, mapped: int | None, stack: Stack, layout: Layout, seed: int) -> State:
    """The real samples keep their places, and take their values from the stand-in truth."""
    name, truth, rng = config.rehearsed, config.rehearsal.truth, np.random.default_rng(seed)
    ledger: Ledger | None = load(layout.ledger(mapped)) if mapped else None
    domain = scored(stack.domain, stack)
    sites = scored(ledger.observations(name).points, stack) if ledger else domain[:0]
    sites = sites[np.unique(sites.sites, return_index=True)[1]]
    cells = Points.join([domain, sites.with_extras(area=np.zeros(len(sites)))])
    if truth:
        found, known = _from_raster(truth, config.targets[name].kind == "classes", cells, stack, rng)
    else:
        assert mapped
        mapper, known = next(iter(load(layout.mappers(mapped, name)).values())), np.ones(len(cells), bool)
        values = simulated(mapper, cells, np.arange(len(domain), len(cells)), rng)
        found = Observations(cells, values, getattr(mapper, "classes", None))
    plan = Plan(size=1)
    constraints = field_constraints(stack, Terrain(stack, plan, config.sites), plan, config.sites, ledger, layout.field)
    count = int(known[: len(domain)].sum())
    world = World(found, count, config.targets[name], _model(config, mapped, stack, layout), seed, constraints)
    return State(world, np.arange(count, len(found)))


def _from_raster(
    truth: Truth, classes: bool, cells: Points, stack: Stack, rng: np.random.Generator
) -> tuple[Observations, np.ndarray]:
    """The cells that have a value, and which they are."""
    raster = stack.aligned(truth.path, crs=truth.crs, categorical=classes)
    values = raster.at(cells.extras["cell"]).astype(float)
    known = np.isfinite(values)
    if (share := known[: len(stack.domain)].mean()) < LEAST_TRUTH:
        raise InputError(f"{truth.path} has values on only {share:.0%} of the map. Check its extent and its CRS.")
    if not classes:
        return Observations(cells, values + rng.normal(0, truth.noise, len(values)))[known], known
    codes, numbers = np.unique(values[known], return_inverse=True)
    if not 2 <= len(codes) <= MOST_CLASSES:
        raise InputError(f"{truth.path} has {len(codes):,} distinct values; a class target needs 2 to {MOST_CLASSES}.")
    return Observations(
        cells[known], numbers, tuple(raster.labels.get(int(code), f"{code:g}") for code in codes)
    ), known


def _model(config: Config, mapped: int | None, stack: Stack, layout: Layout) -> ModelSettings:
    """That of the latest map, or else the first that needs no table column."""
    models = config.model_table(stack.names)
    if mapped:
        return models[read_json(layout.target(mapped, config.rehearsed) / "accuracy.json")["model"]]
    mappable = (model for model in models.values() if set(model.covariates_used(stack.names)) <= set(stack.names))
    return next(mappable, ModelSettings())
