"""One test set's results, laid out as the tables and plots of a report."""

from typing import Any

import numpy as np

from speaker_age.reports import plots
from speaker_age.reports.document import Figure, Table
from speaker_age.reports.results import FIRST_ADULT_VOICE, Scored

Results = dict[str, dict[str, Any]]  # system -> what `results_of` gives

SYNTHETIC_NOTE = "The voices are synthetic: these figures say nothing about real speech."
DECADES_NOTE = (
    "Some ages are the middles of decades or ranges, not exact ages; errors are measured against those middles."
)
GENERAL_NOTE = (
    "If the general model has learnt from the scored speakers, the errors of `general` and `adapted` are too low. The "
    "one that comes with the package knows Common Voice, speechocean762, the Saarbruecken Voice Database and Coswara."
)


def caveats_for(synthetic: bool, decades: bool) -> list[str]:
    return [note for note, applies in ((SYNTHETIC_NOTE, synthetic), (DECADES_NOTE, decades)) if applies]


def headline_tables(name: str, results: Results) -> list[Table]:
    """What the terminal shows too."""
    ages = {system: own for system, own in results.items() if "utterance" in own}
    classes = {system: own for system, own in results.items() if "accuracy" in own}
    tables = []
    if ages:
        header = ["system", "scored", "MAE", "constant", "RMSE", "Pearson r", "MAE by speaker"]
        rows = [
            [
                system,
                _scored(own),
                overall["mae"].text(),
                f"{overall['constant_mae'].value:.2f}",
                overall["rmse"].text(),
                overall["pearson"].text(),
                own["speaker"]["all"]["mae"].text(),
            ]
            for system, own in ages.items()
            for overall in [own["utterance"]["all"]]
        ]
        tables.append(Table(f"{name}_overall", f"{name}: error in years [95% interval over speakers]", header, rows))
    if classes:
        header = ["system", "scored", "accuracy", "constant", "unweighted average recall", "constant"]
        figures = ("accuracy", "constant_accuracy", "uar", "constant_uar")
        rows = [[system, _scored(own), *(own[f].text(1, 100) for f in figures)] for system, own in classes.items()]
        tables.append(
            Table(f"{name}_classes", f"{name}: classes in per cent [95% interval over speakers]", header, rows)
        )
    return tables


def set_items(name: str, scored: dict[str, Scored], results: Results) -> list[str | Table | Figure]:
    items: list[str | Table | Figure] = [*headline_tables(name, results)]
    ages = {system: own for system, own in results.items() if "utterance" in own}
    if ages:
        items += _age_plots(name, {system: scored[system] for system in ages})
        shown = {system: own for system, own in ages.items() if system != "constant"} or ages
        items += [_group_table(name, level, shown) for level in ("utterance", "speaker")]
        items += [*_coverage_tables(name, shown), *_threshold_tables(name, ages)]
    for system, own in results.items():
        items += _class_items(f"{name}_{system}", system, own) if "accuracy" in own else []
    items += _gender_tables(name, results)
    skipped = [[system, why, str(count)] for system, own in results.items() for why, count in own["skipped"].items()]
    if skipped:
        caption = "Not scored. The file `skipped` beside a system's predictions says which were unusable, and why."
        items.append(Table(f"{name}_skipped", caption, ["system", "utterances", "count"], skipped))
    return items


def _scored(own: dict[str, Any]) -> str:
    return f"{own['scored']}/{own['total']}"


def _age_plots(name: str, scored: dict[str, Scored]) -> list[Figure]:
    pairs = {system: (own.truth.ages, own.predicted) for system, own in scored.items()}
    learnt = {system: pair for system, pair in pairs.items() if system != "constant"} or pairs
    scatter = plots.predicted_against_true(learnt, float(np.median(next(iter(scored.values())).constant)))
    caption = "Error by true age. Any regressor pulls towards the middle: the young come out older, the old younger."
    return [
        Figure(f"{name}_predicted", "Predicted against true age; each point is an utterance.", scatter),
        Figure(f"{name}_error_by_age", caption, plots.error_by_age(pairs)),
    ]


def _group_table(name: str, level: str, results: Results) -> Table:
    header = ["system", "scored", "group", "n", "speakers", "MAE", "constant MAE", "gain", "RMSE", "constant RMSE", "r"]
    rows = [
        [
            system,
            _scored(own),
            group,
            str(f["count"]),
            str(f["speakers"]),
            f["mae"].text(),
            f["constant_mae"].text(),
            f["gain_over_constant"].text(),
            f["rmse"].text(),
            f"{f['constant_rmse']:.2f}",
            f["pearson"].text(),
        ]
        for system, own in results.items()
        for group, f in own[level].items()
    ]
    unit = "For each utterance" if level == "utterance" else "For each speaker, from the mean of their predictions"
    caption = f"{unit}. Gain is the constant's MAE minus the system's, paired; it is real if its interval is above 0."
    return Table(f"{name}_by_{level}", caption, header, rows)


def _coverage_tables(name: str, results: Results) -> list[Table]:
    rows = [
        [system, _scored(own), group, str(f["count"]), f["coverage"].text(1, 100), f"{f['interval_width']:.1f}"]
        for system, own in results.items()
        for group, f in own["utterance"].items()
        if "coverage" in f
    ]
    caption = "How often the 90% interval holds the true age. The promise is for all utterances, not for each group."
    header = ["system", "scored", "group", "n", "coverage (%)", "mean width (years)"]
    return [Table(f"{name}_coverage", caption, header, rows)] if rows else []


def _threshold_tables(name: str, results: Results) -> list[Table]:
    def wrong(count: int, total: int) -> str:
        return f"{count} of {total} ({count / total:.1%})" if total else "nobody is"

    rows = [
        [
            system,
            age,
            wrong(f["under_put_over"], f["under"]),
            wrong(f["over_put_under"], f["over"]),
            "" if f["calibration_error"] is None else f"{f['calibration_error']:.3f}",
        ]
        for system, own in results.items()
        for age, f in own["thresholds"].items()
    ]
    caption = (
        "Utterances whose estimate is on the wrong side of each --at-least age. The calibration error is the mean "
        "distance between the probability of that age or more and how often it is true. No estimate proves an age."
    )
    header = ["system", "threshold", "younger, but put at it or over", "that old, but put under", "calibration error"]
    return [Table(f"{name}_thresholds", caption, header, rows)] if rows else []


def _gender_tables(name: str, results: Results) -> list[Table]:
    rows = [
        [system, group, share.text(1, 100)]
        for system, own in results.items()
        for group, share in own.get("gender_accuracy", {}).items()
    ]
    caption = f"How often the gender is right. Children are under {FIRST_ADULT_VOICE}, and their voices hardly tell it."
    return [Table(f"{name}_gender", caption, ["system", "speakers", "right (%)"], rows)] if rows else []


def _class_items(name: str, system: str, own: dict[str, Any]) -> list[Table | Figure]:
    classes, confusion = own["classes"], own["confusion"]
    rows = [
        [label, *(f"{100 * own[f][row]:.1f}" for f in ("precision", "recall", "f_score")), *map(str, confusion[row])]
        for row, label in enumerate(classes)
    ]
    header = ["true class", "precision", "recall", "F-score", *(f"as {label}" for label in classes)]
    picture = plots.confusions({system: np.array(confusion)}, classes)
    return [
        Table(f"{name}_confusion", f"{system}, {_scored(own)} scored: per cent, then counts", header, rows),
        Figure(f"{name}_confusion", f"{system}: confusion in per cent of each true class.", picture),
    ]
