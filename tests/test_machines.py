"""Runs on machines unlike a laptop: login nodes, cluster file systems, batch jobs and containers."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from datadirs import ROOT
from recipes import IVECTORS, SMALL, data_options, run

from speaker_age.files.locks import claim
from speaker_age.settings import RunSettings
from speaker_age.workflow import memory


def runner(folder, script):
    """A --cmd that runs `script`. There, $work is the folder of the request and the results."""
    path = folder / "runner"
    path.write_text(f'#!/bin/bash\nset -e\nwork=$(dirname "${{@: -2:1}}")\n{script}\n')
    path.chmod(0o755)
    return path


def features(corpus, folder, *options, **more):
    return run("steps/compute_features.py", "--nj", 1, *options, corpus / "test", folder / "feats", **more)


def test_a_login_node_needs_no_gpu(corpus, tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "to_cpu.py").write_text(
        "import sys\nfrom pathlib import Path\nfrom speaker_age.files import store\n"
        "from speaker_age.workflow.cluster import Request\n"
        "def moved(tree):\n"
        "    if isinstance(tree, dict):\n"
        "        return {key: 'cpu' if key == 'device' else moved(value) for key, value in tree.items()}\n"
        "    return tree\n"
        "request = store.load(Request, Path(sys.argv[1]))\n"
        "request.arguments.update(moved(request.arguments))\n"
        "store.save(request, Path(sys.argv[1]))\n"
    )
    script = f'echo "$1" >>{tmp_path}/asked; {sys.executable} {tmp_path}/to_cpu.py $work/request.npz; utils/run.py "$@"'
    options = [*IVECTORS, "--held-out-folds=0", "--nj=1", "--device=cuda", "--cmd", runner(tmp_path, script)]
    run(
        "run.sh",
        *data_options(corpus),
        "--exp",
        tmp_path / "exp",
        *options,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert "--gpu" in (tmp_path / "asked").read_text()


def test_a_job_cannot_be_given_a_numbered_gpu(corpus, tmp_path):
    assert "Use --device cuda." in features(corpus, tmp_path, "--cmd=utils/run.py", "--device=cuda:1", fails=True)


def test_a_job_that_gets_only_the_path_installs_nothing(corpus, tmp_path):
    shutil.copy(ROOT / "path.sh", tmp_path)  # beside it is neither a .venv nor a way to make one
    job = f'. {tmp_path}/path.sh && "$speaker_age_python" -c "import sys; print(sys.prefix)" >{tmp_path}/prefix'
    script = f"""env -i PATH="$PATH" bash -c '{job}'; utils/run.py "$@" """
    features(corpus, tmp_path, "--cmd", runner(tmp_path, script))
    assert Path((tmp_path / "prefix").read_text().strip()).samefile(sys.prefix)


def test_results_may_appear_late(corpus, tmp_path):
    script = 'utils/run.py "$@"; mv $work/1.npz $work/late; (sleep 1; mv $work/late $work/1.npz) &>/dev/null &'
    features(corpus, tmp_path, "--cmd", runner(tmp_path, script))
    assert (tmp_path / "feats/feats.scp").read_text()


def test_a_file_system_without_locks_is_usable(tmp_path, monkeypatch, capsys):
    def flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", flock)
    assert claim(0, tmp_path)
    assert "only one run" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("own", "file"),
    [("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"), ("4:memory:/job_7/a", "memory/job_7/memory.limit_in_bytes")],
)
def test_the_memory_limit_of_an_enclosing_cgroup_is_seen(tmp_path, monkeypatch, own, file):
    (tmp_path / file).parent.mkdir(parents=True)
    for name, text in ("own", f"3:cpu:/\n{own}"), ("memory.max", "max"), (file, 123456):
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.memory_limit(RunSettings()) == 123456


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": "2"}, {"MEM_PER_CPU": "1", "CPUS_ON_NODE": "2"}])
def test_a_slurm_jobs_memory_is_seen_and_can_be_overridden(corpus, tmp_path, job):
    command = ["run.sh", *data_options(corpus), "--exp", tmp_path / "exp", "--stop-stage", 0]
    environment = os.environ | {f"SLURM_{name}": value for name, value in job.items()}
    assert "--memory" in run(*command, fails=True, env=environment)
    run(*command, "--memory", 8, env=environment)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
def test_a_fold_that_cannot_write_its_log_still_gives_its_cause(corpus, tmp_path):
    options = ["run.sh", *data_options(corpus), "--exp", tmp_path, *SMALL, "--systems=ivector_lssvr"]
    run(*options, "--stop-stage=5")
    fold = tmp_path / "held_out/1"
    fold.mkdir(parents=True)
    (fold / "run.log").symlink_to("/dev/full")
    (fold / ".settings.json.partial").symlink_to("/dev/full")
    assert "No space left on device" in run(*options, fails=True)


def test_compiled_loops_need_no_place_for_their_cache(tmp_path):
    """A file in the place of each folder keeps even root from writing there."""
    shutil.copytree(ROOT / "speaker_age", tmp_path / "speaker_age", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "speaker_age/dsp/__pycache__").touch()
    code = "import speaker_age.dsp.pulses as p, speaker_age.dsp.pitch; print(p.__file__)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env={"HOME": "/dev/null"}, capture_output=True)
    assert done.stdout.startswith(bytes(tmp_path)), done.stderr
