"""Stage 7, second half: the predictions of all systems against the labels, as a report."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.backends.base import Examples
from speaker_age.backends.systems import labelled_for
from speaker_age.files.records import require_record
from speaker_age.pipeline.archives import SKIPPED, read_table
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.outputs import produce
from speaker_age.pipeline.predictions import BY_TRUE_GENDER, INTERVALS, PREDICTIONS, scores_folder
from speaker_age.reports.document import Section, publish, write_report
from speaker_age.reports.results import Scored, results_of
from speaker_age.reports.sections import headline_tables, set_items

SUMMARY_FILE = "summary.txt"
SYNTHETIC_NOTE = "The voices are synthetic: these figures say nothing about real speech."
DECADES_NOTE = "Some ages are the middles of decades, not exact ages; errors are measured against those middles."


def score(exp: Experiment) -> str:
    """Write the report, and return its headline tables."""
    out, folds = exp.folder / "report", exp.settings.systems.folds
    # What is scored -> the data that holds its labels, and its place in scores/.
    sets = {f"{folds}_folds": ("train", "test")} if folds else {name: (name, name) for name in exp.test_sets}

    def build(partial: Path) -> str:
        sections, summary, results = [], [], {}
        for title, (data, place) in sets.items():
            scored = _read_scores(exp, data, place)
            results[title] = {system: results_of(own, exp.settings.scoring) for system, own in scored.items()}
            sections.append(
                Section(title, [f"Data: {exp.memory.sources[data]}", *set_items(title, scored, results[title])])
            )
            summary += [table.text() for table in headline_tables(title, results[title])]
        caveats = caveats_of(exp)
        about = _about(exp, caveats)
        sections = [Section("Read this first", [*caveats])] * bool(caveats) + sections + [_method(about)]
        write_report(partial, "Speaker age: results", sections, {"test_sets": results, **about})
        (partial / SUMMARY_FILE).write_text("\n\n".join(summary + caveats), encoding="utf-8")
        return f"{', '.join(exp.designs)} scored on {', '.join(sets)}"

    inputs = [exp.folder / "scores" / name for name in exp.designs] + [exp.folder / "data" / s for s in exp.sets]
    produce(out, build, exp.settings, ["scoring", "classes"], inputs, extra=exp.memory.sources)
    publish(out, exp.folder)
    return (out / SUMMARY_FILE).read_text(encoding="utf-8")


def _read_scores(exp: Experiment, data: str, place: str) -> dict[str, Scored]:
    utterances, scored = exp.utterances(data), {}
    medians = read_table(scores_folder(exp.folder / "scores/constant", place) / PREDICTIONS)
    for name, design in exp.designs.items():
        folder = scores_folder(exp.folder / "scores" / name, place)
        predictions, intervals = read_table(folder / PREDICTIONS), read_table(folder / INTERVALS)
        labelled = labelled_for(design, utterances, exp.settings)
        usable = [utterance for utterance in labelled if utterance.id in predictions]
        keys, known = [utterance.id for utterance in usable], {utterance.id for utterance in labelled}
        if not usable:
            continue
        unlabelled = "is in no class" if design.backend.classifier else "has no age"
        skipped = {u.id: unlabelled for u in utterances if u.id not in known} | read_table(folder / SKIPPED)
        if design.backend.classifier:
            guess = Examples(labelled_for(design, exp.utterances("train"), exp.settings), {}).most_frequent_class
            predicted, constant = np.array([predictions[key] for key in keys]), np.full(len(keys), guess)
        else:
            predicted, constant = (np.array([table[key] for key in keys], float) for table in (predictions, medians))
        bounds = np.array([intervals[key].split() for key in keys], float) if intervals else None
        scored[name] = Scored(usable, predicted, constant, len(utterances), skipped, bounds)
        if routed := read_table(folder / BY_TRUE_GENDER):
            by_true_gender = np.array([routed[key] for key in keys], float)
            scored[f"{name} (routed by true gender)"] = replace(scored[name], predicted=by_true_gender, intervals=None)
    return scored


def caveats_of(exp: Experiment) -> list[str]:
    decades = any((exp.folder / "data" / name / "utt2age_kind").exists() for name in exp.sets)
    return [SYNTHETIC_NOTE] * exp.synthetic + [DECADES_NOTE] * decades


def _about(exp: Experiment, caveats: list[str]) -> dict[str, Any]:
    return {
        "caveats": caveats,
        "train": f"{exp.memory.sources['train']}: {require_record(exp.folder / 'data/train').summary}",
        "systems": {name: require_record(exp.folder / "backends" / name).summary for name in exp.designs},
        "versions": {package: version(package) for package in ("speaker-age", "numpy", "scipy")},
    }


def _method(about: dict[str, Any]) -> Section:
    paragraphs = [
        f"Trained on {about['train']}. No scored speaker was among those that a prediction was learnt from.",
        "Brackets hold 95% intervals from a bootstrap over speakers. The constant guess ignores the audio: it is "
        "the training median, or the most frequent training class, scored on the same utterances.",
        *(f"{name}: {summary}." for name, summary in about["systems"].items()),
        ", ".join(f"{package} {number}" for package, number in about["versions"].items())
        + ". Every setting is in settings.json.",
    ]
    return Section("Method", [*paragraphs])
