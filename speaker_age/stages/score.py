"""Stage 7, second half: predictions against the labels, as a report. It names no path, speaker or utterance."""

from itertools import combinations
from pathlib import Path

from speaker_age.files import conf
from speaker_age.files.text import counted
from speaker_age.reports.contents import Item, Section
from speaker_age.reports.document import SUMMARY_FILE, write_report
from speaker_age.reports.labels import label_names, require_labels
from speaker_age.reports.sections import STATISTICS_NOTES, SetReport
from speaker_age.reports.setup import MAIN_SETTINGS, Setup, changed_settings, settings_table, versions, versions_text
from speaker_age.settings import Settings
from speaker_age.stages.predictions import (
    ScoredSet,
    caveats_of,
    describe_systems,
    made_with,
    read_scores,
    training_size,
    vector_settings,
)
from speaker_age.workflow.outputs import Output, log

REPORT_SETTINGS = ("scoring", "classes", "by_label")


def public_name(name: str, number: int, settings: Settings) -> str:
    """What a report or a model calls a test set. Further ones have the names of the user's folders."""
    return name if number == 1 or settings.scoring.name_test_sets else f"test_{number}"


def score(sets: list[ScoredSet], out: Path, settings: Settings, experiment: Setup | None = None) -> None:
    """Outside an `experiment`, the report says how each system was made from the records of its steps."""
    require_labels([each.data for each in sets], label_names(settings.study.by_label))
    program = ["steps/score.py", "DATA", *["PREDICTIONS"] * len(sets[0].predictions), "OUT"]
    setup = experiment or Setup(program, conf.values_of(settings, REPORT_SETTINGS))

    def build(partial: Path) -> str:
        reports = {}
        for number, each in enumerate(sets, start=1):
            title, scored = public_name(each.name, number, settings), read_scores(each, settings)
            log.info("%s is %s", title, each.data)
            reports[each.name] = SetReport.of(title, scored, combinations(scored, 2), settings.scoring)
        caveats, abouts = caveats_of(sets), sets[0].abouts
        opening = [
            *caveats,
            *describe_systems(sets[0]),
            *setup.items(),
            *([] if experiment else _earlier_steps(sets[0])),
        ]
        sections = [
            Section("What was run", opening),
            *(report.section() for report in reports.values()),
            _method(sets[0]),
        ]
        results = {
            "test_sets": {name: report.results for name, report in reports.items()},
            "pairs": {name: report.pairs for name, report in reports.items()},
            "caveats": caveats,
            "train": training_size(sets[0]),
            "systems": {name: about.summary for name, about in abouts.items()},
            "main_settings": {
                name: {key: value for key, value in vector_settings(about).items() if key in MAIN_SETTINGS}
                for name, about in abouts.items()
            },
            **setup.results(),
            "versions": versions("scipy"),
        }
        write_report(partial, "Speaker age: results", sections, results)
        summary = [text for report in reports.values() for text in report.summary()]
        (partial / SUMMARY_FILE).write_text("\n\n".join(summary + caveats), encoding="utf-8")
        return f"{', '.join(sets[0].predictions)} scored on {counted(len(sets), 'test set')}"

    inputs = [path for each in sets for path in each.inputs(settings)]
    extra = {"sets": [[each.name, *each.predictions] for each in sets], "program": setup.program}
    Output(out, [__name__], setup.values, inputs, extra).make(build)


def _earlier_steps(scored_set: ScoredSet) -> list[Item]:
    values = {system: own for system, folder in scored_set.predictions.items() if (own := made_with(folder))}
    changed = list(dict.fromkeys(name for own in values.values() for name in changed_settings(own)))
    caption = "The settings of the earlier steps that differ from the defaults, or that were worked out from the data."
    return [settings_table("earlier_settings", caption, changed, values)] if changed else []


def _method(scored_set: ScoredSet) -> Section:
    paragraphs = [
        f"Trained on {training_size(scored_set)}. No scored speaker was among those that this recipe learnt from.",
        *STATISTICS_NOTES,
        *(f"{name}: {about.summary}." for name, about in scored_set.abouts.items()),
        versions_text(versions("scipy")),
    ]
    return Section("Method", paragraphs)
