"""Systems of several experiments in one report, compared in pairs on the test sets that all of them have scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.files.text import counted
from speaker_age.reports import plots
from speaker_age.reports.contents import Command, Figure, Item, Section
from speaker_age.reports.document import SUMMARY_FILE, write_report
from speaker_age.reports.labels import label_names, require_labels
from speaker_age.reports.sections import STATISTICS_NOTES, SetReport
from speaker_age.reports.setup import Setup, public_text, settings_table, title_of, versions, versions_text
from speaker_age.reports.tables import Table
from speaker_age.settings import Settings
from speaker_age.stages.finished import REPORT, Finished, same_data
from speaker_age.stages.predictions import ScoredSet, caveats_of, describe_systems, read_scores, training_size
from speaker_age.stages.score import REPORT_SETTINGS, public_name
from speaker_age.workflow.outputs import Output, log
from speaker_age.workflow.sweep import NOT_COMPARED

MOST_SETTINGS_IN_A_NAME = 2
OTHER_TRAINING_NOTE = "The experiments were not all trained on the same data, so a difference may come from that."
OTHER_MODELS_NOTE = "The experiments were not all given the same --ubm or --extractor."
OTHER_FOLDS_NOTE = "The experiments were not all scored over the same folds, so a difference may come from that."
OTHER_SETS_NOTE = "Test sets that only some of the experiments have scored are left out."


@dataclass(frozen=True)
class Entry:
    """One system of one experiment."""

    experiment: str
    system: str

    @property
    def name(self) -> str:
        return f"{self.system} ({self.experiment})"


def compare(
    folders: list[tuple[str | None, Path]], out: Path, settings: Settings, setup: Setup, only: Sequence[str] = ()
) -> None:
    """Each folder may come with the name that the report is to use for it. `only` narrows the systems."""
    if len({folder.resolve() for _, folder in folders}) < len(folders):
        raise UserError("the same experiment is named twice. Name each once.")
    finished = [Finished.at(folder) for _, folder in folders]
    differing = _differing_settings(finished)
    runs = dict(zip(_names([name for name, _ in folders], finished, differing), finished, strict=True))
    shared = _shared_sets(runs)
    entries = _entries(runs, only)
    sets = [_joined(own, entries) for own in shared]
    require_labels([each.data for each in sets], label_names(settings.study.by_label))

    def build(partial: Path) -> str:
        reports = {}
        for each in sets:
            scored = read_scores(each, _with_their_classes(settings, finished, each))
            pairs = _pairs([entry for entry in entries if entry.name in scored])
            title = public_name(each.name, [own.name for own in finished[0].sets].index(each.name) + 1, settings)
            log.info("%s is %s", title, each.data)
            reports[title] = SetReport.of(title, scored, pairs, settings.scoring)
        differences = _differences(runs, differing)
        caveats = caveats_of(sets) + _caveats(runs, shared)
        sections = [
            Section("What is compared", [*caveats, differences, *describe_systems(sets[0])]),
            *(report.section(_overview(report)) for report in reports.values()),
            _method(runs, setup),
        ]
        results = {
            "test_sets": {title: report.results for title, report in reports.items()},
            "pairs": {title: report.pairs for title, report in reports.items()},
            "experiments": {name: _about(run) for name, run in runs.items()},
            "differing_settings": differing,
            "command": setup.command,
            "caveats": caveats,
            "versions": versions("scipy"),
        }
        write_report(partial, "Speaker age: a comparison", sections, results)
        summary = [
            differences.text() if isinstance(differences, Table) else differences,
            *(text for r in reports.values() for text in r.summary()),
        ]
        (partial / SUMMARY_FILE).write_text("\n\n".join(summary + caveats), encoding="utf-8")
        return f"{counted(len(entries), 'system')} compared on {counted(len(sets), 'test set')}"

    inputs = [run.exp.folder / REPORT for run in finished] + [path for each in sets for path in each.inputs(settings)]
    extra = [setup.command, [entry.name for entry in entries]]
    Output(out, [__name__], conf.values_of(settings, REPORT_SETTINGS), inputs, extra).make(build)


def _differing_settings(runs: list[Finished]) -> list[str]:
    values = [run.exp.setup().values for run in runs]
    compared = (name for name in values[0] if conf.options()[name].group not in NOT_COMPARED)
    return [name for name in compared if any(own[name] != values[0][name] for own in values)]


def _names(given: list[str | None], runs: list[Finished], differing: list[str]) -> list[str]:
    """A folder's name is not passed on. So an experiment is named by the settings that set it apart, or a letter."""

    def described(name: str, run: Finished) -> str:
        value = run.exp.setup().values[name]
        speaks_for_itself = isinstance(value, str) and value not in ("", "none")
        return public_text(name, value) if speaks_for_itself else f"{title_of(name)} {public_text(name, value)}"

    names = [", ".join(described(name, run) for name in differing) for run in runs]
    if not 0 < len(differing) <= MOST_SETTINGS_IN_A_NAME or len(set(names)) < len(names):
        names = [ascii_uppercase[n % 26] * (1 + n // 26) for n in range(len(runs))]
    names = [own or name for own, name in zip(given, names, strict=True)]
    if len(set(names)) < len(names):
        raise UserError(f"two experiments would have the same name: {', '.join(names)}. Name each, as NAME=EXP.")
    return names


def _shared_sets(runs: dict[str, Finished]) -> list[dict[str, ScoredSet]]:
    """For each test set that all have scored, every experiment's copy of it."""
    first, *others = runs.values()
    shared = [[each] for each in first.sets]
    for run in others:
        shared = [[*own, found] for own in shared if (found := run.counterpart(own[0]))]
        if not shared:
            raise UserError(
                f"{run.exp.folder} and {first.exp.folder} were scored on different test sets: their utterances, "
                "speakers, ages or audio differ, so they cannot be paired. Score all on the same one: "
                "./run.sh --exp EXP --test DIR"
            )
    return [dict(zip(runs, own, strict=True)) for own in shared]


def _entries(runs: dict[str, Finished], only: Sequence[str]) -> list[Entry]:
    """In order of system. The constant guess stands beside each anyway."""
    present = list(dict.fromkeys(system for run in runs.values() for system in run.exp.specs))
    if missing := [system for system in only if system not in present]:
        raise UserError(f"--systems: no experiment has {missing[0]}. Name some of these: {', '.join(present)}.")
    systems = list(dict.fromkeys(only)) or [system for system in present if system != "constant"] or present
    return [Entry(name, system) for system in systems for name, run in runs.items() if system in run.exp.specs]


def _joined(copies: dict[str, ScoredSet], entries: list[Entry]) -> ScoredSet:
    first = next(iter(copies.values()))
    return ScoredSet(first.name, first.data, {e.name: copies[e.experiment].predictions[e.system] for e in entries})


def _with_their_classes(settings: Settings, runs: list[Finished], scored_set: ScoredSet) -> Settings:
    classes, *others = {run.exp.settings.classes for run in runs}
    if others and any(about.classes for about in scored_set.abouts.values()):
        raise UserError("the experiments have different --classes. Make them alike, or name regressors in --systems.")
    return replace(settings, classes=classes)


def _pairs(entries: list[Entry]) -> list[tuple[str, str]]:
    """Two that differ in both system and experiment are paired only if no third entry lies between them."""

    def has_bridge(a: Entry, b: Entry) -> bool:
        return bool({Entry(a.experiment, b.system), Entry(b.experiment, a.system)} & {*entries} - {a, b})

    pairs = [(a, b) for a, b in combinations(entries, 2) if not has_bridge(a, b)]
    return [(a.name, b.name) for a, b in sorted(pairs, key=lambda pair: pair[0].system != pair[1].system)]


def _caveats(runs: dict[str, Finished], shared: list[dict[str, ScoredSet]]) -> list[str]:
    first, *others = (run.exp for run in runs.values())
    notes = {
        OTHER_TRAINING_NOTE: not all(same_data(first.folder / "data/train", e.folder / "data/train") for e in others),
        OTHER_MODELS_NOTE: len({(e.remembered.ubm, e.remembered.extractor) for e in (first, *others)}) > 1,
        OTHER_FOLDS_NOTE: len({(e.settings.systems.folds, e.settings.systems.corpus_folds) for e in (first, *others)})
        > 1,
        OTHER_SETS_NOTE: any(len(run.sets) > len(shared) for run in runs.values()),
    }
    return [note for note, applies in notes.items() if applies]


def _differences(runs: dict[str, Finished], differing: list[str]) -> Table | str:
    values = {name: run.exp.setup().values for name, run in runs.items()}
    table = settings_table("differences", "The settings in which the experiments differ.", differing, values)
    return table if differing else "The experiments differ in no setting that shapes a prediction."


def _overview(report: SetReport) -> tuple[Item, ...]:
    overall = {name: own["utterance"]["all"] for name, own in report.results.items() if "utterance" in own}
    if not overall:
        return ()
    errors, constants = [f["mae"] for f in overall.values()], [f["constant_mae"].value for f in overall.values()]
    caption = "Each system's error, with its 95% interval. Intervals may overlap where the paired difference is real."
    return (Figure(f"{report.name}_overall", caption, plots.errors_by_row([*overall], {"MAE": errors}, constants)),)


def _about(run: Finished) -> dict[str, Any]:
    return run.exp.setup().results() | {"train": training_size(run.sets[0])}


def _method(runs: dict[str, Finished], setup: Setup) -> Section:
    items: list[Item] = [
        "This command gives this comparison. Words in capitals stand for paths.",
        Command(setup.command),
    ]
    for name, run in runs.items():
        items += [f"{name} was trained on {training_size(run.sets[0])}:", Command(run.exp.setup().command)]
    return Section("Method", [*items, *STATISTICS_NOTES, versions_text(versions("scipy"))])
