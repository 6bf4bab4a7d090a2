"""Runs that are stopped, killed or crowded finish with the numbers of an undisturbed one."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest
from datadirs import ROOT
from recipes import IVECTORS, ages, assert_same_ages, data_options, run
from test_runners import wait_until
from tqdm import tqdm

from speaker_age.errors import UserError
from speaker_age.settings import RunSettings
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.processes import in_processes
from speaker_age.workflow.shards import Shard

# Enough iterations for a signal to arrive among them.
OPTIONS = [*IVECTORS, "--extractor-iterations=300", "--ubm-iterations=200"]


@pytest.fixture(scope="module")
def undisturbed(corpus, tmp_path_factory):
    exp = tmp_path_factory.mktemp("undisturbed")
    run("run.sh", *data_options(corpus), "--exp", exp, *OPTIONS)
    return ages(exp)


def start_until(corpus, exp, pattern):
    """A run in a process group of its own, once it has written a file like this."""
    command = [ROOT / "run.sh", *data_options(corpus), "--exp", exp, *OPTIONS]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    while not list(exp.glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    return process


@pytest.mark.parametrize(
    ("pattern", "sent"),
    [
        ("feats/.train.partial/*.ark", signal.SIGINT),
        (".ubm.partial/checkpoint.*.npz", signal.SIGINT),
        (".extractor.partial/checkpoint.*.npz", signal.SIGKILL),
    ],
)
def test_the_same_command_finishes_a_stopped_run(pattern, sent, corpus, undisturbed, tmp_path):
    process = start_until(corpus, tmp_path, pattern)
    os.killpg(process.pid, sent)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode
    output = run("run.sh", *data_options(corpus), "--exp", tmp_path, *OPTIONS)
    assert ("resuming after pass" in output) == ("checkpoint" in pattern)
    assert_same_ages(ages(tmp_path), undisturbed, within=0)


def test_a_write_that_fails_leaves_no_output(corpus, undisturbed, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    command = ["run.sh", *data_options(corpus), "--exp", tmp_path, *OPTIONS]
    assert "repeat the command" in run(*command, fails=True, preexec_fn=small_files)
    assert not (tmp_path / "feats/train").exists()
    run(*command)
    assert_same_ages(ages(tmp_path), undisturbed, within=0)


def test_a_second_run_on_one_experiment_is_refused(corpus, tmp_path):
    process = start_until(corpus, tmp_path, "data/train")
    os.killpg(process.pid, signal.SIGSTOP)
    try:
        assert "another run is at work" in run("run.sh", "--exp", tmp_path, fails=True)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def items():
    return lambda shard: [item for block in shard.blocks() for item in range(block.start, block.stop)]


@pytest.mark.parametrize("fork", [False, True])
@pytest.mark.parametrize("total", [1, 100])
def test_shards_cover_every_item_once(fork, total, tmp_path):
    assert sorted(Jobs(RunSettings(nj=50), tmp_path, tqdm(disable=True), fork).sum(items, total, 7)) == [*range(total)]


class NeedsTwoArguments(Exception):
    def __init__(self, place, reason):
        super().__init__(f"{place}: {reason}")


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (UserError("bad input"), UserError, "bad input"),
        (ZeroDivisionError("a bug"), ZeroDivisionError, "a bug"),
        (NeedsTwoArguments("here", "a bug"), TypeError, "NeedsTwoArguments"),
        ("kill", UserError, "was killed"),
    ],
)
def test_a_worker_that_fails_ends_the_others(failure, raised, message, tmp_path):
    def work(shard):
        if shard.index == 0:
            (tmp_path / str(os.getpid())).touch()
            time.sleep(600)
        wait_until(lambda: any(tmp_path.iterdir()))
        if failure == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise failure

    with pytest.raises(raised, match=message):
        in_processes(work, [Shard(index, 2, 2, 1) for index in range(2)])
    with pytest.raises(ProcessLookupError):
        os.kill(int(next(tmp_path.iterdir()).name), 0)


def test_workers_report_progress_as_they_go_and_results_in_order(tmp_path):
    counts = []

    def advance(count):
        counts.append(count)
        if count:
            (tmp_path / "reported").touch()

    def work(shard):
        blocks = list(shard.blocks())
        wait_until((tmp_path / "reported").exists)
        return blocks[0].start

    assert in_processes(work, [Shard(index, 3, 100, 7, advance) for index in range(3)]) == [0, 7, 14]
    assert sum(counts) == 100


SLEEPING_WORKERS = """
import os, signal, time
from speaker_age.program import run
from speaker_age.workflow.processes import Shard, in_processes

signal.signal(signal.SIGINT, signal.default_int_handler)
run(lambda: in_processes(lambda _: (os.write(1, b"."), time.sleep(90)), [Shard(index, 3, 3, 1) for index in range(3)]))
"""


@pytest.mark.parametrize(("send", "sent", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)])
def test_workers_end_with_their_parent(send, sent, status):
    command = [sys.executable, "-c", SLEEPING_WORKERS]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
    assert process.stdout.read(3) == b"..."
    send(process.pid, sent)
    assert b"Traceback" not in process.communicate(timeout=30)[1]  # the pipes stay open while any worker lives
    assert process.returncode == status
