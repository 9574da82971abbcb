"""`resurvey check`: reads the config and all data, fits and writes nothing, and says what a run will do."""

from collections.abc import Iterator
from textwrap import indent

from resurvey.config.project import Config
from resurvey.config.reading import CONFIG_FILE, read_config
from resurvey.data.inventory import Inventory, inspect
from resurvey.data.ledger import Ledger
from resurvey.data.record import standing_plan
from resurvey.data.samples.checks import check_enough, check_usable
from resurvey.data.samples.listing import summarise
from resurvey.data.zones import read_zones
from resurvey.engine.next_round import check_plan_size
from resurvey.engine.outline import Outline, RoundOutline
from resurvey.engine.preflight import examine
from resurvey.errors import InputError, Problems
from resurvey.layout import Layout
from resurvey.models.checks import count_fits
from resurvey.preparation.training import check_preparation
from resurvey.progress import reporting


def check() -> None:
    """Check the project in the working directory."""
    config, layout, problems = read_config(CONFIG_FILE), Layout(), Problems()
    sources, read, outline = examine(config, layout, problems)
    inventory = ledger = None
    notes: list[str] = []
    with problems.noted():
        if sources:
            with reporting(f"Reading a grid of {sources.grid.height:,} by {sources.grid.width:,} cells"):
                inventory = inspect(config.covariates, config.area, config.grid)
            print(*_layer_lines(inventory), sep="\n")
            if not problems.messages:
                check_plan_size(config, inventory.valid_count)
    with problems.noted():
        if inventory and read and outline:
            ledger = read.overlaid(inventory)
            print(*_sample_lines(ledger), sep="\n")
            for name in (name for name in config.targets if name not in ledger.faulty):
                with problems.noted():
                    notes += _check_target(name, config, outline, ledger)
    problems.raise_any()
    assert inventory and ledger and outline
    print("\nA run will:")
    for entry in outline.rounds:
        has_map = any(earlier.targets for earlier in outline.rounds if earlier.number < entry.number)
        for line in _steps(entry, has_map, config, inventory, ledger, layout):
            print(f"  round {entry.number}: {line}")
    if config.zones:
        naming = (
            f"named by {config.zones.name}" if config.zones.name else "numbered, as `zones.name` gives no attribute"
        )
        print(f"  sum each map over {len(read_zones(config.zones, inventory.grid)):,} zones, {naming}")
    if config.rehearses:
        rehearsal = config.rehearsal
        truth = rehearsal.truth.path if rehearsal.truth else "a truth simulated from its map"
        print(
            f"  rehearse {rehearsal.rounds} rounds of {config.rehearsed} by {', '.join(rehearsal.designs)}, "
            f"{rehearsal.repeats} times against {truth}"
        )
    for note in [*inventory.notes, *ledger.notes, *outline.notes, *notes, *_cost_warnings(config, inventory, ledger)]:
        print(f"Note: {note}")
    print("No problems found.")


def _check_target(name: str, config: Config, outline: Outline, ledger: Ledger) -> list[str]:
    """Stop at what the jobs would stop at once the samples have their covariates. Gives notes."""
    assert ledger.siting
    check_usable(ledger, name)
    numbers = [entry.number for entry in outline.rounds if name in entry.targets]
    target, observations, notes = config.targets[name], ledger.observations(name), []
    for number in numbers:
        known = observations[observations.points.extras["round"] <= number]
        try:
            check_enough(ledger, name, number)
            waiting = check_preparation(known, config.validation, target, config.seed, ledger.siting.labels)
        except InputError as error:
            raise InputError(indent(str(error), f"Target '{name}' in round {number}: ")) from None
        notes += [f"{name}, round {number}: {note}" for note in waiting]
    return notes


def _layer_lines(inventory: Inventory) -> Iterator[str]:
    grid = inventory.grid
    yield f"Grid: {grid.width:,} x {grid.height:,} cells of about {grid.spacing:,.4g} m in {grid.crs.name}"
    yield f"  {inventory.valid_count:,} cells ({inventory.valid_area / 1e6:,.2f} km²) can be mapped"
    yield f"\nLayers: {len(inventory.names) or 'none'}"
    width = max(map(len, inventory.names), default=0)
    for layer in inventory.summary()["layers"]:
        span = f"{layer['minimum']:.5g} to {layer['maximum']:.5g}"
        content = f"{len(layer['classes'])} classes" if layer["categorical"] else span
        gaps = f"no value in {layer['cells_lost']:,} cells" if layer["cells_lost"] else "no gaps"
        yield f"  {layer['name']:{width}}  {content:24}  {gaps}"


def _sample_lines(ledger: Ledger) -> Iterator[str]:
    summary = summarise(ledger)
    yield f"\nSamples: {summary['rows']:,} rows" if summary["rows"] else "\nSamples: none yet"
    for file in summary["files"]:
        yield f"  {file['file']} (round {file['round']}): {file['rows']:,} rows"
    for name in (name for name in summary["targets"] if name not in ledger.faulty):
        counts = summary["targets"][name]
        yield f"  {name}: {counts['used']:,} of {counts['rows']:,} rows used, as {counts['training']:,} training values"
        yield from (f"    {count:,} dropped: {reason}" for reason, count in counts["reasons"].items())
    if not summary["targets"]:
        yield from (f"    {count:,} dropped: {reason}" for reason, count in summary["reasons"].items())


def _steps(
    entry: RoundOutline, has_map: bool, config: Config, inventory: Inventory, ledger: Ledger, layout: Layout
) -> Iterator[str]:
    if entry.targets:
        models, schemes = ", ".join(config.model_table(inventory.names)), ", ".join(config.validation.schemes())
        yield f"map {', '.join(entry.targets)} with {models}, validated by {schemes}"
    yield from (f"skip {name}: {reason}" for name, reason in entry.skipped.items())
    plan = config.rounds[entry.number - 1].plan
    if entry.sampled and not config.targets:
        yield "list the samples; there are no `targets` to map"
    elif plan and not entry.sampled:
        standing = standing_plan(layout.field, entry.number, config.rounds, config.sites, config.seed, ledger)
        design = plan.design_name(has_map)
        yield f"keep the plan in {standing.folder}" if standing else f"plan {plan.size:,} sites by {design}"


def _cost_warnings(config: Config, inventory: Inventory, ledger: Ledger) -> Iterator[str]:
    models = config.model_table(inventory.names).values()
    for name, target in config.targets.items():
        fits = sum(count_fits(model, len(inventory.names), target.transform != "none") for model in models)
        if warning := config.validation.cost_warning(ledger.counts(name)["training"], fits):
            yield f"{name}: {warning}"
