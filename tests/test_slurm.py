"""The Slurm runner on a real Slurm. Needs slurm-wlm and munge, and SPEAKER_AGE_TEST_SLURM=1."""

import os
import subprocess
from pathlib import Path

import pytest
from recipes import IVECTORS, ages, assert_same_ages, copy_data, data_options, run
from test_runners import Protocol, finish, is_alive, start, start_sleepers, wait_until

SCRIPT = Path(__file__).with_name("slurm.sh")

pytestmark = [
    pytest.mark.skipif(os.environ.get("SPEAKER_AGE_TEST_SLURM") != "1", reason="SPEAKER_AGE_TEST_SLURM is not 1"),
    pytest.mark.usefixtures("slurm"),
]


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@pytest.fixture(scope="session")
def slurm():
    """A node of 4 cores, 64 GB and a make-believe GPU, which SLURM_CONF names while the tests run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", output(SCRIPT, "start").partition("=")[2])
        yield
        output(SCRIPT, "stop")


class TestSlurm(Protocol):
    runner = "slurm.py"

    def test_requests_are_granted(self, tmp_path):
        options = "--mem 300M --num-threads 2 --gpu 1 --time 5 --partition main --sbatch comment=hello"
        script = "scontrol show job $SLURM_JOB_ID"
        assert self.run(tmp_path, *options.split(), "JOB=1:1", "JOB.log", "sh", "-c", script) == (0, "")
        log = (tmp_path / "1.log").read_text()
        for granted in ("ArrayTaskId=1", "mem=300M", "CPUs/Task=2", "gpu:1", "TimeLimit=00:05:00", "Comment=hello"):
            assert granted in log

    def test_an_impossible_request_is_refused(self, tmp_path):
        status, errors = self.run(tmp_path, "--mem", "1T", "x.log", "true")
        assert status == 1
        assert "sbatch failed" in errors

    def test_cancelled_jobs_are_reported(self, tmp_path):
        process = start_sleepers(self.runner, tmp_path, "--max-jobs-run", "1")
        output("scancel", "--partition=main")
        status, errors = finish(process)
        assert status == 1
        assert "job 1 was cancelled" in errors
        assert "2 of 2 jobs failed" in errors

    def test_an_interrupted_runner_empties_the_queue(self, tmp_path):
        process = start_sleepers(self.runner, tmp_path, "--max-jobs-run", "1")
        process.terminate()
        finish(process)
        wait_until(lambda: not output("squeue", "--noheader"))

    def test_the_next_run_cancels_what_a_killed_runner_left(self, tmp_path):
        process = start_sleepers(self.runner, tmp_path)
        process.kill()
        finish(process)
        assert is_alive(tmp_path / "1.pid")
        assert finish(start(self.runner, tmp_path, "JOB=1:2", "JOB.log", "true"))[0] == 0
        assert not is_alive(tmp_path / "1.pid")


def test_the_recipe_on_slurm_survives_a_killed_job_and_equals_the_local_run(corpus, tmp_path):
    options = [*IVECTORS, "--extractor-iterations=2", "--ubm-iterations=1"]
    run("run.sh", *data_options(corpus), "--exp", tmp_path / "local", *options)

    def one_dies_once(paths):
        first, flag = next(iter(paths)), tmp_path / "killed"
        cancel = "scancel ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
        kill = f"[ x$SLURM_JOB_ID = x -o -e {flag} ] || {{ touch {flag}; {cancel}; sleep 20; }}"
        return paths | {first: f"{kill}; cat {paths[first]} |"}

    test = copy_data(corpus / "test", tmp_path / "test", wav_scp=one_dies_once)
    options += ["--train", corpus / "train", "--test", test, "--exp", tmp_path / "cluster", "--allow-pipes=true"]
    options += ["--nj=2", "--cmd=utils/slurm.py --mem 1G"]
    assert "job 1 of 2 did not finish" in run("run.sh", *options, fails=True)
    run("run.sh", *options)
    assert_same_ages(ages(tmp_path / "cluster"), ages(tmp_path / "local"))
    for output_folder in "feats/train", "ubm", "stats/train", "extractor", "vectors/ivector/train":
        assert list((tmp_path / "cluster" / output_folder).glob("jobs/*/2.log"))
