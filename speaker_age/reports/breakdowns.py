"""Errors by gender, age, corpus and the user's labels: a row for each group, and the systems side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from speaker_age.reports import plots
from speaker_age.reports.cells import Cell, number, per_cent, with_interval
from speaker_age.reports.contents import Figure, Item, Section
from speaker_age.reports.results import Results, Scored, groups_by_label, usual_groups
from speaker_age.reports.tables import Table, Title

Figures = dict[str, Any]  # of one system for one group
Show = Callable[[Figures], Cell]
MOST_ROWS_DRAWN = 15


@dataclass(frozen=True)
class Breakdown:
    title: str  # of the first column
    rows: dict[str, str]  # a group's key in results.json -> what the table calls it
    systems: dict[str, dict[str, Figures]]  # by system, then by that key
    unit: str = "utterances"

    def table(self, name: str, caption: str, shown: dict[str, Show], constant: Show | None = None) -> Table:
        """The constant guess and the counts stand once, at the end, unless they differ between the systems."""
        beside: dict[str, Show] = {"constant": constant} if constant else {}
        beside |= {self.unit: lambda figures: figures["count"], "speakers": lambda figures: figures["speakers"]}
        cells = {
            title: [self._cells(system, show) for system in self.systems] for title, show in (shown | beside).items()
        }
        once = [title for title in beside if all(own == cells[title][0] for own in cells[title])]
        columns: dict[Title, list[Cell]] = {self.title: [*self.rows.values()]}
        for place, system in enumerate(self.systems):
            columns |= {(system, title): own[place] for title, own in cells.items() if title not in once}
        return Table.of_columns(name, caption, columns | {title: cells[title][0] for title in once})

    def figure(self, name: str, caption: str) -> Figure:
        first = next(iter(self.systems.values()))
        largest = sorted(self.rows, key=lambda key: -first.get(key, {}).get("speakers", 0))[:MOST_ROWS_DRAWN]
        keys = [key for key in self.rows if key in largest and key in first]
        picture = plots.errors_by_row(
            [f"{self.rows[key]} ({first[key]['speakers']})" for key in keys],
            {system: [own.get(key, {}).get("mae") for key in keys] for system, own in self.systems.items()},
            [first[key]["constant_mae"].value for key in keys],
        )
        cut = f" These are the {len(keys)} largest groups." if len(keys) < len(self.rows) else ""
        return Figure(name, f"{caption} Parentheses hold the number of speakers.{cut}", picture)

    def _cells(self, system: str, show: Show) -> list[Cell]:
        return [show(self.systems[system][key]) if key in self.systems[system] else "" for key in self.rows]


def _years(key: str) -> Show:
    return lambda figures: with_interval(figures[key])


def _constant_mae(figures: Figures) -> Cell:
    return number(figures["constant_mae"].value)


def group_sections(name: str, scored: dict[str, Scored], results: Results, bands: tuple[int, ...]) -> list[Section]:
    """For regressors: by gender and age, for each utterance and for each speaker."""
    rows = {key: key for own in scored.values() for key in usual_groups(own, bands)}
    by_utterance = Breakdown("group", rows, {system: results[system]["utterance"] for system in scored})
    by_speaker = Breakdown("group", rows, {system: results[system]["speaker"] for system in scored}, "speakers")
    tables, details = [], []
    for level, breakdown, subject in (
        ("utterance", by_utterance, "for each utterance"),
        ("speaker", by_speaker, "for each speaker, from the mean of their predictions"),
    ):
        stem = f"{name}_by_{level}"
        tables.append(breakdown.table(stem, f"MAE in years {subject}.", {"MAE": _years("mae")}, _constant_mae))
        details += [
            breakdown.table(
                f"{stem}_gain",
                f"Years of MAE saved on the constant guess, paired, {subject}.",
                {"gain": _years("gain_over_constant")},
                _constant_mae,
            ),
            breakdown.table(
                f"{stem}_rmse",
                f"RMSE in years, and Pearson's correlation, {subject}.",
                {"RMSE": _years("rmse"), "r": _years("pearson")},
                lambda figures: number(figures["constant_rmse"]),
            ),
        ]
    return [
        Section("Errors by gender and age", tables),
        Section("Gain, RMSE and correlation by gender and age", details, folded=True),
        *_coverage_sections(name, by_utterance),
    ]


def _coverage_sections(name: str, breakdown: Breakdown) -> list[Section]:
    systems = {system: own for system, own in breakdown.systems.items() if "coverage" in own["all"]}
    if not systems:
        return []
    caption = "How often the 90% interval holds the true age. The promise is for all utterances, not for each group."
    shown: dict[str, Show] = {
        "coverage (%)": lambda figures: per_cent(figures["coverage"]),
        "mean width (years)": lambda figures: number(figures["interval_width"], 1),
    }
    table = Breakdown(breakdown.title, breakdown.rows, systems).table(f"{name}_coverage", caption, shown)
    return [Section("Intervals", [table])]


def label_sections(name: str, scored: dict[str, Scored], results: Results) -> list[Section]:
    """A section for the corpora, and for each label that the user has named."""
    labels: dict[str, dict[str, str]] = {}
    for own in scored.values():
        for label, groups in groups_by_label(own).items():
            labels.setdefault(label, {}).update({key: key.removeprefix(f"{label} ") for key in groups})
    ages = {system: results[system]["utterance"] for system, own in scored.items() if not own.is_classifier}
    classes = {system: results[system]["groups"] for system, own in scored.items() if own.is_classifier}
    sections = []
    for label, rows in labels.items():
        items: list[Item] = []
        if ages:
            breakdown, stem = Breakdown(label, rows, ages), f"{name}_by_{label}"
            caption = f"MAE in years by {label}, with 95% intervals."
            items += [breakdown.table(stem, caption, {"MAE": _years("mae")}, _constant_mae)]
            items += [breakdown.figure(stem, caption)]
        if classes:
            items.append(
                Breakdown(label, rows, classes).table(
                    f"{name}_classes_by_{label}",
                    f"Accuracy in per cent by {label}, with 95% intervals.",
                    {"accuracy": lambda figures: per_cent(figures["accuracy"])},
                    lambda figures: number(100 * figures["constant_accuracy"].value, 1),
                )
            )
        sections.append(Section(f"Errors by {label}", items))
    return sections
