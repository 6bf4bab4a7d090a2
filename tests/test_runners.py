"""The local runner for real, and the Slurm runner against stand-ins. test_slurm.py repeats `Protocol` on a cluster."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

UTILS = Path(__file__).parents[1] / "utils"


def start(runner, folder, *words):
    command = [sys.executable, UTILS / runner, *words]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=default_signals)


def default_signals():
    """Tests that run in the background, or under nohup, would hand down an ignored signal."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def finish(process):
    errors = process.communicate(timeout=120)[1]
    assert "Traceback" not in errors
    return process.returncode, errors


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_sleepers(runner, folder, *options):
    """Two jobs that each hold a lock as long as they live. Returns when the first has written its process id."""
    program = "import fcntl, os, time; f = open('JOB.pid', 'w'); fcntl.flock(f, 2); print(os.getpid(), file=f); "
    process = start(runner, folder, *options, "JOB=1:2", "JOB.log", sys.executable, "-c", program + SLEEP)
    wait_until(lambda: (folder / "1.pid").exists() and (folder / "1.pid").read_text())
    return process


SLEEP = "f.flush(); time.sleep(100 * (JOB == 1 or not os.path.exists('hurry')))"


def is_alive(pid_file):
    with pid_file.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class Protocol:
    """What every runner must do."""

    def run(self, folder, *words):
        return finish(start(self.runner, folder, *words))

    def test_each_job_gets_its_number_and_a_kaldi_log(self, tmp_path):
        folder = "it's 100%j JOBS"
        words = ["--mem", "1.5G", "JOB=2:4", "--num-threads=2", f"{folder}/x.JOB.log", "sh", "-c"]
        assert self.run(tmp_path, *words, "echo part JOB; echo $OMP_NUM_THREADS threads >&2") == (0, "")
        assert sorted(path.name for path in tmp_path.rglob("*")) == [folder, "x.2.log", "x.3.log", "x.4.log"]
        lines = (tmp_path / folder / "x.3.log").read_text().splitlines()
        assert lines[0].startswith("# sh -c 'echo part 3")
        assert lines[1].startswith("# Started at")
        assert lines[3:5] == ["part 3", "2 threads"]
        assert lines[-1].startswith("# Ended (code 0)")

    def test_words_stay_text_and_operators_work(self, tmp_path):
        words = ["a b", "it's", '"', "$HOME", "`id`", "*", "", "x;y", "--mem", "two\nlines", "é", "JOB"]
        assert self.run(tmp_path, "a\\b.log", "printf", "%s,", *words, "|", "cat", ">out") == (0, "")
        assert (tmp_path / "out").read_text() == ",".join(words) + ","

    def test_a_failure_is_shown_and_the_other_jobs_finish(self, tmp_path):
        script = "touch ran.JOB; if [ JOB = 2 ]; then echo no luck; exit 7; fi"
        status, errors = self.run(tmp_path, "JOB=1:3", "JOB.log", "sh", "-c", script, "|", "cat")
        assert status == 1
        assert "1 of 3 jobs failed" in errors
        assert "job 2 ended with status 7; see 2.log" in errors
        assert "\n  no luck\n" in errors
        assert len(list(tmp_path.glob("ran.*"))) == 3
        assert self.run(tmp_path, "JOB=1:3", "JOB.log", "true") == (0, "")
        assert "no luck" not in (tmp_path / "2.log").read_text()

    def test_max_jobs_run_is_kept(self, tmp_path):
        script = "mkdir turn && sleep 0.1 && rmdir turn"
        assert self.run(tmp_path, "--max-jobs-run", "1", "JOB=1:3", "JOB.log", "sh", "-c", script) == (0, "")

    def test_a_killed_job_is_reported(self, tmp_path):
        (tmp_path / "hurry").touch()
        process = start_sleepers(self.runner, tmp_path)
        os.kill(int((tmp_path / "1.pid").read_text()), signal.SIGKILL)
        status, errors = finish(process)
        assert status == 1
        assert "job 1 was killed by SIGKILL" in errors

    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
    def test_a_signal_stops_running_and_waiting_jobs(self, tmp_path, number):
        process = start_sleepers(self.runner, tmp_path, "--max-jobs-run", "1")
        process.send_signal(number)
        assert finish(process)[0] == 128 + number
        wait_until(lambda: not is_alive(tmp_path / "1.pid"))
        assert not (tmp_path / "2.pid").exists()


class TestLocal(Protocol):
    runner = "run.py"

    def test_jobs_run_side_by_side(self, tmp_path):
        os.mkfifo(tmp_path / "pipe")
        script = "if [ JOB = 1 ]; then echo >pipe; else cat pipe; fi"
        assert self.run(tmp_path, "--max-jobs-run", "2", "JOB=1:2", "JOB.log", "sh", "-c", script) == (0, "")

    def test_no_job_outlives_a_killed_runner(self, tmp_path):
        process = start_sleepers(self.runner, tmp_path)
        assert is_alive(tmp_path / "1.pid")
        process.kill()
        finish(process)
        wait_until(lambda: not is_alive(tmp_path / "1.pid"))

    @pytest.mark.parametrize(
        ("line", "expected"),
        [
            ("JOB=1:2 x.log true", "share the log"),
            ("JOB=0:2 JOB.log true", "not a range"),
            ("JOB=3:2 JOB.log true", "not a range"),
            ("JOB=1: JOB.log true", "not a range"),
            ("JOB=1:999999999 JOB.log true", "not a range"),
            ("JOB=1:2 JOB.log", "a log and a command"),
            ("--mem lots x.log true", "--mem"),
            ("--gpu -1 x.log true", "--gpu"),
            ("--memory 4G x.log true", "--memory"),
        ],
    )
    def test_a_bad_command_line_is_refused(self, tmp_path, line, expected):
        status, errors = self.run(tmp_path, *line.split())
        assert status
        assert expected in errors
        assert list(tmp_path.iterdir()) == []


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """Puts shell scripts in the place of Slurm's programs. By default sbatch runs jobs 1 and 2 before it returns."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def install(**scripts):
        sbatch = "cat >script; for n in 1 2; do SLURM_ARRAY_TASK_ID=$n bash script; done; echo '5;cluster'"
        for name, script in ({"sbatch": sbatch, "squeue": "", "scancel": "", "scontrol": ""} | scripts).items():
            (tmp_path / "bin" / name).write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >{name}.arguments\n{script}\n')
            (tmp_path / "bin" / name).chmod(0o755)

    return install


def on_slurm(folder, *options, command="true"):
    return finish(start("slurm.py", folder, *options, "JOB=1:2", "JOB.log", "sh", "-c", command))


def test_requests_reach_sbatch(stand_ins, tmp_path):
    stand_ins()
    options = "--mem 1.5G --num-threads 3 --gpu 2 --max-jobs-run 4 --partition p --time 1:00 --sbatch qos=low"
    assert on_slurm(tmp_path, *options.split()) == (0, "")
    expected = "--mem=1536M --cpus-per-task=3 --gres=gpu:2 --array=1-2%4 --partition=p --time=1:00 --qos=low"
    assert set(expected.split()) <= set((tmp_path / "sbatch.arguments").read_text().split())


def test_logs_speak_for_jobs_that_slurm_has_forgotten(stand_ins, tmp_path):
    stand_ins()
    status, errors = on_slurm(tmp_path, command="test JOB = 1")
    assert (status, "job 2 ended with status 1" in errors, "job 1" in errors) == (1, True, False)
    stand_ins(sbatch="echo 6")
    assert "job 1 was killed or cancelled" in on_slurm(tmp_path)[1]


def test_the_runner_waits_through_an_outage_and_names_a_timeout(stand_ins, tmp_path):
    squeue = """echo >>polls; case $(wc -l <polls) in
        *2) echo '5|1|RUNNING|None';; *3) exit 1;;
        *4) echo '5|1|TIMEOUT|TimeLimit'; echo '5|2|COMPLETED|None'; echo '4|2|CANCELLED|None';; esac"""
    stand_ins(sbatch="echo 5", squeue=squeue)
    status, errors = on_slurm(tmp_path)
    assert status == 1
    assert "1 of 2 jobs failed\n  job 1 ran out of time" in errors


@pytest.mark.parametrize("asked", ["far", "near,far"])
def test_jobs_on_another_cluster_are_followed_there(stand_ins, tmp_path, asked):
    squeue = """case "$*" in *--clusters=far*) [ ! -e sbatch.arguments ] || {
        echo 'CLUSTER: far'; echo '5|1|TIMEOUT|'; echo '5|2|COMPLETED|'; };; esac; echo "$*" >>asked"""
    stand_ins(sbatch="echo '5;far'", squeue=squeue)
    assert "1 of 2 jobs failed\n  job 1 ran out of time" in on_slurm(tmp_path, "--sbatch", f"clusters={asked}")[1]
    assert f"--clusters={asked} " in (tmp_path / "asked").read_text().splitlines()[0]  # for what a killed run left


def test_no_array_is_larger_than_the_site_allows(stand_ins, tmp_path):
    sbatch = """cat >script; range=$(sed -n 's/--array=//p' sbatch.arguments); [ ${range#*-} -lt 4 ] || exit
        for n in $(seq ${range%-*} ${range#*-}); do SLURM_ARRAY_TASK_ID=$n bash script; done; echo 5"""
    stand_ins(sbatch=sbatch, scontrol="echo 'MaxArraySize            = 4'")
    status, errors = finish(start("slurm.py", tmp_path, "JOB=2:8", "JOB.log", "test", "JOB", "!=", "6"))
    assert status == 1 and "1 of 7 jobs failed\n  job 6 ended with status 1" in errors


def test_the_controller_is_asked_seldom(stand_ins, tmp_path):
    sbatch = "cat >script; for n in 1 2; do (SLURM_ARRAY_TASK_ID=$n bash script; touch $n.done) >/dev/null 2>&1 & done"
    squeue = "echo >>polls; [ ! -e script -o -e 1.done -a -e 2.done ] || echo '5|1|RUNNING|None'"
    stand_ins(sbatch=f"{sbatch}; echo 5", squeue=squeue)
    assert on_slurm(tmp_path, command="sleep 3.5") == (0, "")
    assert len((tmp_path / "polls").read_text()) <= 7


def test_a_refusal_by_sbatch_is_passed_on(stand_ins, tmp_path):
    stand_ins(sbatch="echo invalid partition >&2; exit 1")
    assert on_slurm(tmp_path) == (1, "slurm.py: error: sbatch failed: invalid partition\n")


def test_without_slurm_the_local_runner_is_suggested(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "utils/run.py" in on_slurm(tmp_path)[1]
