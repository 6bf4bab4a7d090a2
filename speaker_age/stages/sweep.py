"""Stage 7 under --sweep: a sub-experiment for each value of a setting, and then their comparison."""

from pathlib import Path

from speaker_age.files import conf
from speaker_age.files.text import file_name
from speaker_age.reports.setup import Setup, public_text, title_of
from speaker_age.stages.compare import compare
from speaker_age.stages.copy_data import read_survey
from speaker_age.stages.folds import SCORES_STAGE
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.resources import check_resources
from speaker_age.workflow.sub_experiments import SubExperiment, run_all
from speaker_age.workflow.sweep import Sweep

SWEEP = "sweep"  # the folder


def run_sweep(exp: Experiment, sweep: Sweep) -> Path:
    """The experiment itself stands for its own value. Returns the folder of the comparison."""
    home, title = exp.folder / SWEEP, title_of(sweep.name)
    # Intervals are half of a run's time and change no error, so a sweep does without them.
    shared = conf.values_of(exp.settings, ["folds", "corpus_folds"]) | {"held_out_folds": 0}
    folders, subs = [], []
    for value in sweep.values:
        variant = exp.with_values({sweep.name: value})
        if variant.settings == exp.settings:
            folders.append(exp.folder)
            continue
        check_resources(variant, read_survey(exp.folder / "data/train").mean_seconds)
        folders.append(home / file_name(f"{title}_{conf.text_of(value)}"))
        subs.append(SubExperiment(folders[-1], exp.folder, SCORES_STAGE, shared | {sweep.name: value}))
    if subs:
        run_all(subs, exp, str(home))
    listed = "; ".join(public_text(sweep.name, value) for value in sweep.values)
    setup = exp.setup()
    setup = Setup(setup.program, setup.values | {"sweep": f"{title} {listed}"})
    compare([(None, folder) for folder in folders], home / title, exp.settings, setup)
    return home / title
