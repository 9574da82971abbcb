"""The jobs that a config calls for, and the slice of it that each depends on.

Snakemake reruns a job when its parameters change, so a slice holds all that can change the job's results and no more.
It is one plain dict, since Snakemake misses changes in other types.
"""

from collections.abc import Iterable
from dataclasses import asdict
from math import ceil
from pathlib import Path
from typing import Any

from resurvey.config.base import Settings
from resurvey.config.designs import TargetPriority
from resurvey.config.project import Config
from resurvey.config.samples import TargetReading
from resurvey.config.uncertainty import TargetUncertainty
from resurvey.engine.outline import RoundOutline, outline_of
from resurvey.engine.stamps import library_digest, stamp
from resurvey.files import read_json
from resurvey.layout import Layout

SHARD_CELLS, MOST_SHARDS = 8_000_000, 64
Parameters = dict[str, Any]


class Jobs:
    """Methods named after a rule take its wildcards and give its parameters."""

    def __init__(self, config: Config, project: Path) -> None:
        self.config, self.layout = config, Layout(project)
        self.outline = outline_of(config, self.layout)
        self.rounds = {entry.number: entry for entry in self.outline.rounds}
        self.models = config.model_table(self.outline.layers)
        self.shards = config.compute.shards or min(ceil(self.outline.inside / SHARD_CELLS), MOST_SHARDS)

    def round(self, wildcards: Any) -> RoundOutline:
        return self.rounds[int(wildcards.round)]

    def last_sampled(self, number: int) -> list[int]:
        """The latest round with samples up to this one, if there is any."""
        return [entry.number for entry in self.outline.rounds if entry.sampled and entry.number <= number][-1:]

    def maps_before(self, number: int) -> dict[str, int]:
        """By target, the latest earlier round that maps it."""
        return {name: entry.number for entry in self.outline.rounds if entry.number < number for name in entry.targets}

    @property
    def rehearsed_round(self) -> int | None:
        """The latest round that maps the rehearsed target."""
        return self.maps_before(len(self.config.rounds) + 1).get(self.config.rehearsed)

    def forget_lost_plan(self) -> None:
        """If the user has deleted the pending plan's folder, drop the pointer to it, so that a plan is drawn."""
        pointer = self.layout.round(self.config.pending or 0) / "plan.json"
        if pointer.is_file() and not (self.layout.project / (read_json(pointer)["folder"] or "")).is_dir():
            pointer.unlink()

    def stack(self, _: Any) -> Parameters:
        return self._slice("covariates", "area", "grid", "components")

    def components(self, _: Any) -> Parameters:
        return self._slice(tile=self.config.compute.tile)

    def samples(self, wildcards: Any) -> Parameters:
        entry = self.round(wildcards)
        trips = self.config.rounds[: entry.number]
        # Of a plan, the ledger reads only the purpose.
        plans = [{"size": 1, "purpose": trip.plan.purpose} if trip.plan else None for trip in trips]
        return self._slice(
            "columns",
            files=[*(file.path for trip in trips for file in trip.samples), *entry.sheets],
            number=entry.number,
            rounds=[trip.given("plan") | {"plan": plan} for trip, plan in zip(trips, plans, strict=True)],
            targets={name: _keys_of(target, TargetReading) for name, target in self.config.targets.items()},
            variables={name: variable.given() for name, variable in self.config.variables().items()},
        )

    def prepare(self, wildcards: Any) -> Parameters:
        return self._target(wildcards, "seed", "validation", without=(TargetUncertainty,))

    def fit(self, wildcards: Any) -> Parameters:
        label = wildcards.model
        models = {label: self.models[label].given()}
        return self._target(wildcards, "seed", without=(TargetUncertainty,), label=label, models=models)

    def assess(self, wildcards: Any) -> Parameters:
        previous = self.maps_before(int(wildcards.round)).get(wildcards.target)
        return self._target(wildcards, "seed", "validation", labels=list(self.models), previous=previous)

    def forecast(self, wildcards: Any) -> Parameters:
        return self._target(wildcards, "seed", goal=self.config.targets[wildcards.target].goal)

    def predict(self, wildcards: Any) -> Parameters:
        return self._target(wildcards, shard=[int(wildcards.shard), self.shards], tile=self.config.compute.tile)

    def assemble(self, wildcards: Any) -> Parameters:
        return self._target(wildcards, shards=self.shards)

    def zones(self, wildcards: Any) -> Parameters:
        return self._target(wildcards, "zones")

    def points(self, wildcards: Any) -> Parameters:
        return self._target(wildcards, "points", "columns")

    def apply(self, wildcards: Any) -> Parameters:
        other = self.config.applied(wildcards.label)
        files, settings = [path for _, path in other.inputs()], {wildcards.label: other.given()}
        return self._target(
            wildcards, files=files, label=wildcards.label, apply=settings, tile=self.config.compute.tile
        )

    def plan(self, wildcards: Any) -> Parameters:
        number = int(wildcards.round)
        if number != self.config.pending:
            return self._survey((), number, number=number, mapped={})
        reach = max([number, *self.last_sampled(len(self.config.rounds))])
        keys = set(Config.model_fields) - {"zones", "points", "apply", "rehearsal", "report", "compute"}
        return self._survey(keys, reach, number=number, mapped=self.maps_before(number))

    def diagnose(self, wildcards: Any) -> Parameters:
        number = int(wildcards.round)
        return self._survey({"seed", "compute"}, number, number=number)

    def rehearse(self, wildcards: Any) -> Parameters:
        """More repeats leave those that were played as they are."""
        keys = set(Config.model_fields) - {"zones", "points", "apply", "report", "compute"}
        found = self._survey(keys, len(self.config.rounds), repeat=int(wildcards.repeat), mapped=self.rehearsed_round)
        found["config"]["rehearsal"] = self.config.rehearsal.given("repeats")
        return found

    def curves(self, _: Any) -> Parameters:
        return self._slice(repeats=self.config.rehearsal.repeats)

    def page(self, _: Any) -> Parameters:
        inputs = [path for _, path in self.config.inputs()]
        outline = {"rounds": [asdict(entry) for entry in self.outline.rounds], "notes": self.outline.notes}
        return self._survey(Config.model_fields, len(self.config.rounds), outline=outline | {"inputs": inputs})

    def _target(self, wildcards: Any, *keys: str, without: tuple[type[Settings], ...] = (), **more: Any) -> Parameters:
        parts: tuple[type[Settings], ...] = (TargetPriority, *without)
        unread = [key for part in parts for key in part.model_fields]
        name = wildcards.target
        targets = {name: self.config.targets[name].given(*unread)}
        return self._slice(*keys, number=int(wildcards.round), name=name, targets=targets, **more)

    def _survey(self, keys: Iterable[str], rounds: int, **more: Any) -> Parameters:
        """For the jobs that take a whole config: these keys of it, up to a round."""
        given = {key: value for key, value in self.config.given().items() if key in keys}
        config = given | {"rounds": [trip.given() for trip in self.config.rounds[:rounds]]}
        files = [path for _, path in Config.model_validate(config).inputs()]
        return self._slice(files=files, config=config, **more)

    def _slice(self, *keys: str, files: Iterable[str] = (), **more: Any) -> Parameters:
        paths = [*files, *(path for place, path in self.config.inputs() if place[0] in keys)]
        paths += [file for path in paths for file in self.outline.linked.get(path, [])]
        given = self.config.given()
        own = {key: given.get(key, _default(key)) for key in keys}
        return own | more | {"project": str(self.layout.project), "files": stamp(paths), "library": library_digest()}


def _keys_of(settings: Settings, part: type[Settings]) -> Parameters:
    return {key: value for key, value in settings.given().items() if key in part.model_fields}


def _default(key: str) -> Any:
    value = Config.model_fields[key].default
    return value.given() if isinstance(value, Settings) else value
