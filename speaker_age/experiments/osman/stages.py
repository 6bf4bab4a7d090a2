"""Running one of stages 9 to 13, and the report of all that are finished."""

import sys
from pathlib import Path
from typing import Any

from speaker_age.data.datadir import label_files
from speaker_age.experiments.osman.cells import GRID
from speaker_age.experiments.osman.grid import Grid, Trial
from speaker_age.experiments.osman.results import PAPER_FILE, measure, read_paper
from speaker_age.experiments.osman.sections import corpus_section, introduction, study_section
from speaker_age.experiments.osman.studies import STUDIES, Comparison, Study
from speaker_age.reports.contents import Section
from speaker_age.reports.document import write_report
from speaker_age.reports.sections import caveats_for
from speaker_age.reports.setup import MAIN_SETTINGS, Setup, main_settings_text
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.outputs import Output


def run_stage(exp: Experiment, stage: int) -> Path:
    """Make what the stage's studies lack, bring the report up to date, and return its page."""
    grid = Grid(exp)
    for group in grid.too_small:
        print(f"left out, as too small: {group}", file=sys.stderr)
    grid.run([trial for study in STUDIES if study.stage == stage for trial in _trials(grid, study)])
    return _report(grid) / "report.html"


def _comparisons(grid: Grid, study: Study) -> list[Comparison]:
    return [comparison for feature in grid.features for comparison in study.comparisons(feature, grid.settings)]


def _trials(grid: Grid, study: Study) -> list[Trial]:
    return [comparison.trial for comparison in _comparisons(grid, study)]  # every reference is also one of them


def _report(grid: Grid) -> Path:
    """A study that is unfinished, or stale after a change of settings, is named and not shown."""
    exp, out = grid.exp, grid.exp.folder / GRID / "report"
    wanted = [study for study in STUDIES if _trials(grid, study)]
    done = [study for study in wanted if all(map(grid.is_done, _trials(grid, study)))]
    paper_files = list(Path(exp.remembered.recipe_conf).glob(PAPER_FILE)) if exp.remembered.recipe_conf else []
    setup = exp.setup("grid")
    setup = Setup([*setup.program, f"--stop-stage {STUDIES[-1].stage}"], setup.values)

    def build(partial: Path) -> str:
        paper = read_paper(paper_files[0]) if paper_files else {}
        decades = any(u.age_is_inexact for utterances in grid.utterances.values() for u in utterances)
        caveats = caveats_for(exp.synthetic, decades)
        sections = [Section("Read this first", [*caveats, *introduction(grid, bool(paper))])]
        main = {name: setup.values[name] for name in MAIN_SETTINGS} | {"feature_type": " / ".join(grid.features)}
        sections.append(Section("What was run", [f"The i-vectors have {main_settings_text(main)}.", *setup.items()]))
        results: dict[str, Any] = {"caveats": caveats, **setup.results()}
        for study in wanted:
            if study in done:
                comparisons = _comparisons(grid, study)
                results[study.name] = [measure(grid, study, c, g, paper) for g in grid.groups for c in comparisons]
                sections.append(study_section(grid, study, results[study.name]))
            else:
                sections.append(
                    Section(study.title, [f"Not yet run with these settings. Stage {study.stage} runs it."])
                )
        write_report(partial, "The experiments of Osman et al. 2023", [*sections, corpus_section(grid)], results)
        return f"{len(done)} of {len(wanted)} experiments"

    trials = [trial for study in done for trial in _trials(grid, study)]
    inputs = [grid.scores(trial).folder for trial in trials] + paper_files
    inputs += [path for name in grid.cells.sets.values() for path in label_files(exp.folder / "data" / name)]
    Output(out, [__name__], setup.values, inputs, [setup.program, [study.name for study in done]]).make(build)
    return out
