"""The grid's results, laid out as the tables and plots of a report."""

from itertools import groupby

import numpy as np

from speaker_age.experiments.osman import plots
from speaker_age.experiments.osman.grid import Grid
from speaker_age.experiments.osman.groups import MIN_TEST_SPEAKERS, MIN_TRAIN_SPEAKERS, Group, group_of
from speaker_age.experiments.osman.results import PAPER_FIGURES, Result
from speaker_age.experiments.osman.studies import Study
from speaker_age.reports.cells import Cell, Number, number, out_of, p_value, per_cent, with_interval
from speaker_age.reports.contents import Figure, Item, Section
from speaker_age.reports.tables import Table, Title


def introduction(grid: Grid, with_paper: bool) -> list[Item]:
    ageless = sum(utterance.age is None for utterance in grid.utterances["test"])
    items: list[Item] = [
        "The figures are for the experiment's first test set.",
        "As in the paper, each group has its own regressors, and a test speaker is routed by their true group: "
        f"gender, and being {grid.settings.grid.grid_oldest_child} or younger. These errors are therefore not "
        "comparable with those of the main report, which uses nothing but the audio.",
        "MAE is in years. Brackets and bars hold 95% intervals from a bootstrap over speakers. The constant guess is "
        "the group's training median. Differences are paired, with a two-sided p-value: one whose interval holds 0 "
        "may be noise, and so may about one in twenty of the others. They cover the choice of test speakers, not that "
        "of training speakers, which also matters in a small group. The system is ivector_lssvr unless another is "
        "named.",
        "Frames are counted after speech detection, from the beginning unless a position is named. A shorter "
        f"utterance stays whole; the longest has {grid.longest} frames.",
    ]
    if with_paper:
        items.append(
            "Columns marked as the paper's are quoted from Osman et al. 2023, not measured here. Its split is not "
            "stated and its regressor is an RBF network: see docs/osman2023.md before comparing."
        )
    need = f"{MIN_TRAIN_SPEAKERS} and {MIN_TEST_SPEAKERS} are needed"
    items += [f"Left out: {group}; {need}." for group in grid.too_small]
    if ageless:
        items.append(f"Left out: {ageless} test utterances without an age.")
    header = ["true group", "training speakers", "test speakers", "training utterances", "scored"]
    rows: list[list[Cell]] = [[g.name, *g.speakers, len(g.train), out_of(len(g.test), g.total)] for g in grid.groups]
    return [*items, Table("groups", "The groups.", header, rows)]


def study_section(grid: Grid, study: Study, results: list[Result]) -> Section:
    items = _overview(grid, study, results)
    items += [_table(study, group.name, [r for r in results if r.group == group.name]) for group in grid.groups]
    return Section(study.title, items)


def corpus_section(grid: Grid) -> Section:
    """Table 1 and Figure 4."""
    people = {
        part: {(group_of(u, grid.settings.grid.grid_oldest_child), u.speaker, u.age or 0) for u in utterances}
        for part, utterances in grid.utterances.items()
    }
    names = [group.name for group in grid.groups + grid.too_small]
    ages = {part: {n: [age for name, _, age in own if name == n] for n in names} for part, own in people.items()}
    banks = plots.filter_banks(grid.settings.features.num_filters, grid.rate)
    items: list[Item] = [
        Figure("filter_banks", "The filter banks, with one filter of each shaded. MODGD has none.", banks),
        Figure("ages", "The speakers' ages.", plots.age_distribution(ages)),
    ]
    return Section("Filter banks (Table 1) and ages (Figure 4)", items)


def _overview(grid: Grid, study: Study, results: list[Result]) -> list[Item]:
    """What precedes a study's full tables."""

    def plot(figure: str, caption: str, axis: str, shown: list[Result] = results, parts: int = 1) -> Figure:
        return Figure(f"{study.name}_{figure}", caption, plots.by_condition(shown, figure, axis, parts))

    differences = f"MAE minus that of {study.reference}, paired."
    match study.name:
        case "frames":
            return [
                plot("mae", "Error against length, the same in training and test.", "frames"),
                plot("pearson", "Correlation against length.", "frames"),
                plot("difference", differences, "frames"),
                _shares(grid),
            ]
        case "position":
            return [plot("difference", f"{grid.settings.grid.grid_position_frames} frames: {differences}", "position")]
        case "mismatch":
            unequal = [result for result in results if result.difference]
            axis = "training frames (above) and test frames (below)"
            squares = [_square(group.name, [r for r in results if r.group == group.name]) for group in grid.groups]
            return [*([plot("difference", differences, axis, unequal, 2)] if unequal else []), *squares]
        case "pooled":
            caption = "The share of the pooled features' error that i-vectors save."
            return [plot("gain", caption, "seconds", [result for result in results if result.gain])]
    return []


def _shares(grid: Grid) -> Table:
    lengths = sorted(set(grid.settings.grid.grid_frames))

    def row(group: Group, part: str) -> list[Cell]:
        frames = np.array([grid.frames[part][utterance.id] for utterance in getattr(group, part)])
        return [group.name, part, *(number(100 * np.mean(frames >= length), 1) for length in lengths)]

    rows = [row(group, part) for group in grid.groups for part in grid.frames]
    caption = "Per cent of utterances with at least this many frames. A curve also flattens because utterances end."
    return Table("frames_shares", caption, ["true group", "set", *map(str, lengths)], rows)


def _table(study: Study, group: str, results: list[Result]) -> Table:
    columns: dict[Title, list[Cell]] = {"feature": [r.feature for r in results]}
    columns |= {title: [r.condition[place] for r in results] for place, title in enumerate(study.conditions)}
    columns |= {
        "scored": [out_of(r.scored, r.total) for r in results],
        "MAE": [with_interval(r.mae) for r in results],
        "constant": [number(r.constant_mae) for r in results],
        "years saved on the constant": [with_interval(r.gain_over_constant) for r in results],
        "Pearson r": [with_interval(r.pearson) for r in results],
        "difference": [with_interval(r.difference) if r.difference else "" for r in results],
        "p": [p_value(r.difference.p) if r.difference else "" for r in results],
        "gain (%)": [per_cent(r.gain) if r.gain and study.name == "pooled" else "" for r in results],
    }
    columns |= {f"the paper's {name}": [_quoted(r, name) for r in results] for name in PAPER_FIGURES}
    caption = f"{group} (true group). The difference is the MAE minus that of {study.reference}."
    return Table.of_columns(f"{study.name}_{group}", caption, columns)


def _quoted(result: Result, name: str) -> Cell:
    value = result.paper_figures.get(name)
    return "" if value is None else Number(f"{value:g}", {"": value})


def _square(group: str, results: list[Result]) -> Table:
    """The mismatch study in the paper's layout: training lengths in rows, test lengths in columns."""
    with_paper, rows = any(result.paper for result in results), list[list[Cell]]()
    for (feature, train), line in groupby(results, lambda result: (result.feature, result.condition[0])):
        own = list(line)
        ours, papers = [with_interval(r.mae) for r in own], [_quoted(r, "MAE") for r in own] if with_paper else []
        rows.append([feature, train, out_of(own[0].scored, own[0].total), number(own[0].constant_mae), *ours, *papers])
    tests = [result.condition[1] for result in own]
    header = ["feature", "training frames", "scored", "constant", *(f"tested on {frames}" for frames in tests)]
    if with_paper:
        header += [f"the paper's, {frames}" for frames in tests]
    return Table(f"mismatch_square_{group}", f"{group} (true group): MAE for each pair of lengths.", header, rows)
