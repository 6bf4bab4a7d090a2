"""One test set's results, laid out as the tables and plots of a report."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speaker_age.reports import plots
from speaker_age.reports.breakdowns import group_sections, label_sections
from speaker_age.reports.cells import Cell, Number, number, out_of, per_cent, with_interval
from speaker_age.reports.contents import Figure, Item, Section
from speaker_age.reports.metrics import FEWEST_SPEAKERS
from speaker_age.reports.pairs import Pair, compare_pairs, pair_tables
from speaker_age.reports.results import FIRST_ADULT_VOICE, Results, Scored, at_threshold, results_of
from speaker_age.reports.tables import Table, Title
from speaker_age.settings import ScoringSettings

SYNTHETIC_NOTE = "The voices are synthetic: these figures say nothing about real speech."
DECADES_NOTE = (
    "Some ages are the middles of decades or ranges, not exact ages; errors are measured against those middles."
)
GENERAL_NOTE = (
    "If the general model has learnt from the scored speakers, the errors of `general` and `adapted` are too low. The "
    "one that comes with the package knows Common Voice, speechocean762, the Saarbruecken Voice Database and Coswara."
)
STATISTICS_NOTES = (
    f"Brackets and bars hold 95% intervals from a bootstrap over speakers. Fewer than {FEWEST_SPEAKERS} speakers get "
    "none, and a hollow marker in a plot. The constant guess ignores the audio: it is the training median, or the most "
    "frequent training class, scored on the same utterances.",
    "Two systems are compared on the utterances that both have scored, by a paired, studentised bootstrap over "
    "speakers. p is two-sided, and Holm's p corrects it for the number of pairs in its table. The test covers the "
    "choice of test speakers, not that of training speakers or of the seed.",
)


def caveats_for(synthetic: bool, decades: bool) -> list[str]:
    return [note for note, applies in ((SYNTHETIC_NOTE, synthetic), (DECADES_NOTE, decades)) if applies]


@dataclass(frozen=True)
class SetReport:
    """Several systems on one test set."""

    name: str  # one that may be passed on
    scored: dict[str, Scored]
    results: Results
    pairs: list[Pair]
    settings: ScoringSettings

    @classmethod
    def of(
        cls, name: str, scored: dict[str, Scored], paired: Iterable[tuple[str, str]], settings: ScoringSettings
    ) -> SetReport:
        results = {system: results_of(own, settings) for system, own in scored.items()}
        return cls(name, scored, results, compare_pairs(scored, paired, settings.bootstrap_samples), settings)

    def summary(self) -> list[str]:
        """What the terminal shows."""
        return [table.text() for table in (*self._headlines(), *pair_tables(self.name, self.pairs))]

    def section(self, overview: tuple[Item, ...] = ()) -> Section:
        name, results = self.name, self.results
        shown = {system: own for system, own in self.scored.items() if system != "constant"} or self.scored
        ages = {system: own for system, own in shown.items() if not own.is_classifier}
        parts = [
            Section("Systems compared in pairs", pair_tables(name, self.pairs)),
            Section("Error against age", self._age_plots(ages) if ages else []),
            *label_sections(name, shown, results),
            *(group_sections(name, ages, results, self.settings.age_bands) if ages else []),
            Section("Thresholds", _threshold_tables(name, ages, self.settings.at_least)),
            Section("Classes", [item for system in results for item in _class_items(name, system, results[system])]),
            Section("Gender", _gender_tables(name, results)),
            Section("Not scored", _skipped_tables(name, results)),
        ]
        return Section(name, [*self._headlines(), *overview, *(part for part in parts if part.items)])

    def _headlines(self) -> list[Table]:
        ages: list[list[Cell]] = [
            [
                system,
                with_interval(overall["mae"]),
                number(overall["constant_mae"].value),
                with_interval(overall["rmse"]),
                with_interval(overall["pearson"]),
                with_interval(own["speaker"]["all"]["mae"]),
                _scored(own),
            ]
            for system, own in self.results.items()
            if (overall := own.get("utterance", {}).get("all"))
        ]
        figures = ("accuracy", "constant_accuracy", "uar", "constant_uar")
        classes: list[list[Cell]] = [
            [system, *(per_cent(own[figure]) for figure in figures), _scored(own)]
            for system, own in self.results.items()
            if "accuracy" in own
        ]
        tables = [
            Table(
                f"{self.name}_overall",
                f"{self.name}: error in years [95% interval over speakers]",
                ["system", "MAE", "constant", "RMSE", "Pearson r", "MAE by speaker", "scored"],
                ages,
            ),
            Table(
                f"{self.name}_classes",
                f"{self.name}: classes in per cent [95% interval over speakers]",
                ["system", "accuracy", "constant", "unweighted average recall", "constant's recall", "scored"],
                classes,
            ),
        ]
        return [table for table in tables if table.rows]

    def _age_plots(self, systems: dict[str, Scored]) -> list[Figure]:
        return [
            Figure(
                f"{self.name}_error_by_age",
                "Error in years by true age, with 95% intervals; a hollow marker has too few speakers for one. Any "
                "regressor pulls towards the middle: the young come out older, the old younger.",
                plots.error_by_age(systems, self.settings.bootstrap_samples),
            ),
            Figure(
                f"{self.name}_predicted",
                "Each point is an utterance. The solid line is the exact age, and the dashed one the constant guess.",
                plots.predicted_against_true(systems),
            ),
        ]


def _scored(own: dict[str, Any]) -> Number:
    return out_of(own["scored"], own["total"])


def _threshold_tables(name: str, systems: dict[str, Scored], ages: tuple[int, ...]) -> list[Table]:
    def wrong(count: int, total: int) -> Number:
        parts = {"": count, "of": total, "%": 100 * count / total if total else None}
        return Number(f"{count} of {total}", parts, f"({count / total:.1%})" if total else "")

    first = next(iter(systems.values()), None)
    constant = {"constant": replace(first, predicted=first.constant, at_least={})} if first else {}
    rows: list[list[Cell]] = [
        [
            system,
            age,
            wrong(f["under_put_over"], f["under"]),
            wrong(f["over_put_under"], f["over"]),
            "" if f["calibration_error"] is None else number(f["calibration_error"], 3),
        ]
        for age in ages
        for system, own in (systems | constant).items()
        for f in [at_threshold(own, age)]
    ]
    caption = (
        "Utterances whose estimate is on the wrong side of each --at-least age. The calibration error is the mean "
        "distance between the probability of that age or more and how often it is true. No estimate proves an age."
    )
    header = ["system", "threshold", "younger, but put at it or over", "that old, but put under", "calibration error"]
    return [Table(f"{name}_thresholds", caption, header, rows)] if rows else []


def _gender_tables(name: str, results: Results) -> list[Table]:
    shares = {system: own["gender_accuracy"] for system, own in results.items() if "gender_accuracy" in own}
    groups = sorted({group for own in shares.values() for group in own})
    columns: dict[Title, list[Cell]] = {"speakers": [*groups]}
    columns |= {system: [per_cent(own[g]) if g in own else "" for g in groups] for system, own in shares.items()}
    caption = (
        f"How often the gender is right, in per cent. Children are under {FIRST_ADULT_VOICE}, and their voices hardly "
        "tell it."
    )
    return [Table.of_columns(f"{name}_gender", caption, columns)] if shares else []


def _skipped_tables(name: str, results: Results) -> list[Table]:
    rows = [[system, why, count] for system, own in results.items() for why, count in own["skipped"].items()]
    caption = "The file `skipped` beside a system's predictions says which utterances were unusable, and why."
    return [Table(f"{name}_skipped", caption, ["system", "utterances", "count"], rows)] if rows else []


def _class_items(name: str, system: str, own: dict[str, Any]) -> list[Table | Figure]:
    if "confusion" not in own:
        return []
    classes, confusion, stem = own["classes"], own["confusion"], f"{name}_{system}_confusion"
    rows = [
        [label, *(number(100 * own[f][row], 1) for f in ("precision", "recall", "f_score")), *confusion[row]]
        for row, label in enumerate(classes)
    ]
    header = ["true class", "precision", "recall", "F-score", *(f"as {label}" for label in classes)]
    picture = plots.confusions({system: np.array(confusion)}, classes)
    return [
        Table(stem, f"{system}, {_scored(own)} scored: per cent, then counts", header, rows),
        Figure(stem, f"{system}: confusion in per cent of each true class.", picture),
    ]
