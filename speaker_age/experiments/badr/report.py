"""Stage 12: the paper's tables and figure, with both protocols side by side."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from speaker_age.data.classes import parse_classes
from speaker_age.data.datadir import Utterance
from speaker_age.data.origin import read_origin
from speaker_age.experiments.badr import paper
from speaker_age.experiments.badr.corpus import is_papers_corpus
from speaker_age.experiments.badr.figures import TITLES, Summary, accuracy_bars, spread_of, summarise
from speaker_age.experiments.badr.protocols import PROTOCOLS, SHARED, UNSEEN
from speaker_age.experiments.badr.studies import (
    FOLDER,
    PNNS,
    STUDIES,
    VOICE,
    Contender,
    class_order,
    classed_utterances,
    examples_of,
    read_study,
)
from speaker_age.reports import plots
from speaker_age.reports.cells import Cell, number, out_of
from speaker_age.reports.contents import Figure, Item, Section
from speaker_age.reports.document import SUMMARY_FILE, publish, write_report
from speaker_age.reports.sections import caveats_for
from speaker_age.reports.setup import Setup, main_settings_text, versions, versions_text
from speaker_age.reports.tables import Table, Title
from speaker_age.vectors import KINDS
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.outputs import Output

Study = dict[Contender, dict[str, Summary]]

SIDES = {UNSEEN: "unseen", SHARED: "shared"}
PROTOCOL_NOTES = (
    "The headline is accuracy on unseen speakers: no test speaker is in the training data. Beside it is the "
    "paper's protocol, a random split of utterances, which puts the same speakers on both sides. There a classifier "
    "can recognise the speaker instead of the age, so those figures say little about a new voice.",
    "Figures are in per cent, as mean ± standard deviation over the splits. All splits come from the same speakers, "
    "so this is no confidence interval. The guess is the most frequent training class; UAR is the mean of the "
    "classes' recalls; scored/total adds up the splits' test utterances. Whatever is tuned is tuned on held-out "
    "training speakers, under either protocol.",
)


@dataclass(frozen=True)
class Count:
    """A row of Table 1."""

    group: str
    ages: str  # those that are known
    speakers: int
    utterances: int


def report(exp: Experiment) -> str:
    """Write and publish the report, and return its headline."""
    out, own_corpora = exp.folder / f"{FOLDER}_report", is_papers_corpus(exp)
    studies: dict[str, Study] = {
        name: {o.contender: {p: summarise(own) for p, own in o.trials.items()} for o in read_study(exp, name)}
        for name in STUDIES
    }
    data = "--voxceleb DIR --cmu-kids DIR" if own_corpora else "--data DIR"
    setup = Setup(["egs/voxceleb1_cmukids/run.sh", data], exp.setup("classification").values)

    def build(partial: Path) -> str:
        classes, shares = class_order(classed_utterances(exp), exp.settings), studies["training_shares"]
        counts, caveats, headline = _counts(exp, classes), _caveats(exp), _headline(shares, own_corpora)
        packages = versions("scikit-learn")
        method = f"Splits for each figure: {exp.settings.classification.num_splits}. {versions_text(packages)}"
        sections = [
            Section("Accuracy", [*caveats, PROTOCOL_NOTES[0], headline, PROTOCOL_NOTES[1]]),
            Section("Classes (Table 1)", [_class_table(exp, counts)]),
            Section("Each class (Table 3)", [_by_class(shares, backend, classes, own_corpora) for backend in PNNS]),
            Section("Confusion (Table 4)", _confusions(shares, classes)),
            Section("Other classifiers (Figure 2)", _classifiers(studies["classifiers"])),
            Section("Feature groups", _feature_groups(studies["feature_groups"])),
            Section("What was run", [*(_describe(exp, kind) for kind in exp.kinds), *setup.items(), method]),
        ]
        results = {name: [asdict(c) | own for c, own in study.items()] for name, study in studies.items()}
        about = {"classes": classes, "counts": counts, "caveats": caveats, "versions": packages, **setup.results()}
        write_report(partial, "Speaker age: classes of age and gender", sections, results | about)
        (partial / SUMMARY_FILE).write_text("\n\n".join([headline.text(), *caveats]), encoding="utf-8")
        return f"{len(classes)} classes"

    inputs = [exp.folder / FOLDER / name for name in STUDIES]
    Output(out, [__name__], setup.values, inputs, setup.program).make(build)
    publish(out, exp.folder)
    return (out / SUMMARY_FILE).read_text(encoding="utf-8")


def _describe(exp: Experiment, kind: str) -> str:
    text = main_settings_text(read_origin(exp.folder / "vectors" / kind / "train"))
    return f"The {kind} vectors have {text}." if text else f"It uses the {kind} vectors."


def _caveats(exp: Experiment) -> list[str]:
    utterances = classed_utterances(exp)
    speakers = Counter(str(label) for label, _ in {(u.label, u.speaker) for u in utterances})
    caveats = caveats_for(exp.synthetic, any(utterance.age_is_inexact for utterance in utterances))
    if is_papers_corpus(exp):
        caveats.append("Children and adults come from different corpora, so the recording alone tells them apart.")
    else:
        caveats.append(
            "These figures are for a data directory given with --data, and cannot be set against the paper's."
        )
    if lone := sorted(label for label, count in speakers.items() if count == 1):
        caveats.append(f"A class with one speaker cannot be tested on unseen speakers: {', '.join(lone)}.")
    if len({utterance.speaker for utterance in utterances}) == len(utterances):
        caveats.append("Every utterance has a speaker of its own in utt2spk. Unless that is true, none is unseen.")
    if learnt := [kind for kind in exp.kinds if _learnt_from_audio(kind)]:
        caveats.append(
            f"The models behind the {' and '.join(learnt)} vectors were trained, without labels, on all the audio, "
            "the test speakers' too. Their rows may be optimistic; stage 7 retrains them for each fold, and reports "
            "in report/report.html."
        )
    return caveats


def _learnt_from_audio(kind: str) -> bool:
    return kind in KINDS and KINDS[kind].needs_ubm


def _counts(exp: Experiment, classes: list[str]) -> list[Count]:
    everything, used = exp.utterances("train"), examples_of(exp, VOICE)[0].each_once().utterances
    classed, usable = {u.id for u in classed_utterances(exp)}, {u.id for u in used}

    def count(group: str, members: list[Utterance]) -> Count:
        ages = [u.age for u in members if u.age is not None]
        span = f"{min(ages):g} to {max(ages):g}" if ages else "n/a"
        return Count(group, span, len({u.speaker for u in members}), len(members))

    return [
        *(count(name, [u for u in used if u.label == name]) for name in classes),
        count("left out: in no class", [u for u in everything if u.id not in classed]),
        count("left out: no voice features", [u for u in everything if u.id in classed and u.id not in usable]),
    ]


def _class_table(exp: Experiment, counts: list[Count]) -> Table:
    given = any(utterance.label for utterance in exp.utterances("train"))
    rules = {c.name: f"{c.gender}, {c.youngest} to {c.oldest}" for c in parse_classes(exp.settings.classes.classes)}
    columns: dict[Title, list[Cell]] = {
        "class": [c.group for c in counts],
        "gender and bounds": ["" if given else rules.get(c.group, "") for c in counts],
        "known ages": [c.ages for c in counts],
        "speakers": [c.speakers for c in counts],
        "utterances": [c.utterances for c in counts],
    }
    caption = "Classes are those of utt2class." if given else "Classes follow from gender and completed years."
    caption += " vectors/voice/train/skipped says why features are missing."
    return Table.of_columns("table1_classes", caption, columns)


def _side_by_side(
    name: str, caption: str, keys: dict[str, Callable[[Contender], Cell]], study: Study, changes: bool = False
) -> Table:
    """A row for each contender: what `keys` say of it, then the same four figures under each protocol."""
    titles = ("accuracy", "change" if changes else "UAR", "guess", "scored")
    header: list[Title] = [*keys, *((f"{side} speakers", title) for side in SIDES.values() for title in titles)]
    rows = []
    for contender, summaries in study.items():
        row = [key(contender) for key in keys.values()]
        for protocol, own in summaries.items():
            second = _change(study, contender, protocol) if changes else own.uar.cell
            row += [own.accuracy.cell, second, own.guess.cell, out_of(own.scored, own.total)]
        rows.append(row)
    return Table(name, caption, header, rows)


def _change(study: Study, contender: Contender, protocol: str) -> Cell:
    """In accuracy, against the same classifier with all the features, split by split."""
    whole = replace(contender, features="all")
    own, reference = (study[each][protocol].accuracy.values for each in (contender, whole))
    return "" if contender == whole else spread_of(np.subtract(own, reference)).cell


def _headline(shares: Study, with_paper: bool) -> Table:
    caption = "Accuracy in per cent: on unseen speakers, and with speakers shared as in the paper."
    keys = {"system": lambda c: c.backend, "training (%)": lambda c: c.percent}
    table = _side_by_side("accuracy", caption, keys, shares)
    if not with_paper:
        return table
    quoted = [paper.ACCURACY.get(c.percent) if c.backend == "pnn" else None for c in shares]
    rows: list[list[Cell]] = [
        [*row, number(value) if value else ""] for row, value in zip(table.rows, quoted, strict=True)
    ]
    return replace(table, header=[*table.header, "the paper's (shared)"], rows=rows)


def _by_class(shares: Study, backend: str, classes: list[str], own_corpora: bool) -> Table:
    with_paper, figures = own_corpora and backend == "pnn", ("precision", "recall", "F-score")
    header: list[Title] = ["training (%)", "class"]
    header += [(side, title) for side in SIDES.values() for title in (*figures, "tested")]
    if with_paper:
        header += [("the paper's", title) for title in figures]
    rows = []
    for contender, own in shares.items():
        for index, label in enumerate(classes if contender.backend == backend else []):
            row: list[Cell] = [contender.percent, label]
            for summary in own.values():
                tested = sum(summary.confusion[index])
                row += [number(values[index] if tested else None, 1) for values in summary.by_class.values()]
                row.append(tested)
            if with_paper:
                reported = paper.BY_CLASS.get(label, {}).get(contender.percent)
                row += [*map(number, reported)] if reported else [""] * len(figures)
            rows.append(row)
    return Table(f"table3_{backend}", f"{backend}: per cent, over all splits together.", header, rows)


def _confusions(shares: Study, classes: list[str]) -> list[Item]:
    items: list[Item] = []
    for contender, own in list(shares.items())[: len(PNNS)]:
        name, subject = f"table4_{contender.backend}", f"{contender.backend}, {contender.percent}% training data"
        picture = plots.confusions({TITLES[p]: np.array(own[p].confusion) for p in PROTOCOLS}, classes)
        header: list[Title] = ["true class", *((SIDES[p], c) for p in PROTOCOLS for c in classes)]
        rows: list[list[Cell]] = [
            [label, *(n for p in PROTOCOLS for n in own[p].confusion[row])] for row, label in enumerate(classes)
        ]
        items += [
            Figure(name, f"{subject}: per cent of each true class.", picture),
            Table(name, f"{subject}: counts by predicted class, over all splits together.", header, rows),
        ]
    return items


def _classifiers(study: Study) -> list[Item]:
    def vectors(contender: Contender) -> str:
        return contender.kind + " (test audio seen)" * _learnt_from_audio(contender.kind)

    subject = f"Accuracy with {next(iter(study)).percent}% training data"
    bars = accuracy_bars({f"{vectors(c)}: {c.backend}": own for c, own in study.items()})
    keys = {"vectors": vectors, "classifier": lambda c: c.backend}
    return [
        Figure("figure2_classifiers", f"{subject}. Each dot is a split, and the dashed line is the guess.", bars),
        _side_by_side("figure2_classifiers", f"{subject}, in per cent.", keys, study),
    ]


def _feature_groups(study: Study) -> list[Item]:
    caption = "Accuracy in per cent. A change is against all the features, on the same splits."
    keys = {"system": lambda c: c.backend, "features": lambda c: c.features}
    bars = accuracy_bars({f"{c.backend}: {c.features}": own for c, own in study.items()})
    return [
        Figure("feature_groups", "Each group of features alone, and left out.", bars),
        _side_by_side("feature_groups", caption, keys, study, changes=True),
    ]
