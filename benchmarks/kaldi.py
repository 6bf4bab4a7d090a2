"""The i-vector chain with Kaldi's programs, by their fastest route: a diagonal UBM, and posteriors made once.

Get them with: micromamba create -p DIR -c conda-forge 'kaldi=5.5.1172=cpu*'
"""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from speaker_age.data.datadir import read_data_dir
from speaker_age.data.keyed import write_keyed
from speaker_age.errors import UserError
from speaker_age.settings import Settings
from speaker_age.threads import THREAD_VARIABLES, available_cores

UBM_ITERATIONS, EXTRACTOR_ITERATIONS = 20, 5  # its T-matrix starts from noise, and needs as many


@dataclass(frozen=True)
class Kaldi:
    prefix: Path  # holds bin/
    work: Path
    settings: Settings

    def run(self, command: str, jobs: int = 1) -> None:
        """Run a shell command in the work folder, once for each value of $job, each with one BLAS thread."""
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
        environment["PATH"] = f"{self.prefix.resolve() / 'bin'}:{environment['PATH']}"
        shell = ["bash", "-e", "-o", "pipefail", "-c", command]
        with (self.work / "log").open("a") as log:
            started = [
                subprocess.Popen(shell, cwd=self.work, stderr=log, env=environment | {"job": str(job)})
                for job in range(jobs)
            ]
        if sum(process.wait() != 0 for process in started):
            raise UserError(f"Kaldi failed; see {self.work / 'log'}")

    def ubm_command(self, features: str) -> str:
        ubm = self.settings.ubm
        return (
            f"gmm-global-init-from-feats --num-threads={available_cores()} --num-frames={ubm.ubm_frames} "
            f"--num-gauss={ubm.num_gaussians} --num-gauss-init={ubm.num_gaussians // 2} --num-iters={UBM_ITERATIONS} "
            f"--srand={self.settings.random.seed} {features} final.dubm"
        )

    def chain(self, train: Path, test: Path) -> dict[str, float]:
        """Seconds for each stage, numbered as in run.sh. It leaves the i-vectors in ivectors.*.ark."""
        self.work.mkdir(parents=True, exist_ok=True)
        jobs, features, extractor = available_cores(), self.settings.features, self.settings.extractor
        for name, folder in ("train", train), ("test", test):
            utterances = read_data_dir(folder)
            for job in range(jobs):
                write_keyed(self.work / f"wav.{name}.{job}.scp", {u.id: u.audio for u in utterances[job::jobs]})

        def each_set(command: str) -> tuple[str, int]:
            return f"for set in train test; do part=$set.$job; {command}; done", jobs

        mfcc = (
            f"compute-mfcc-feats --dither=0 --window-type=hamming --frame-length={features.frame_length:g} "
            f"--num-mel-bins={features.num_filters} --num-ceps={features.num_ceps} "
            "scp:wav.$part.scp ark:mfcc.$part.ark; "
            "compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 ark:mfcc.$part.ark ark:vad.$part.ark; "
            f"add-deltas --delta-window={features.delta_window} ark:mfcc.$part.ark ark:- | "
            "apply-cmvn-sliding --center=true --cmn-window=300 ark:- ark:- | "
            "select-voiced-frames ark:- ark,s,cs:vad.$part.ark ark:feats.$part.ark"
        )
        iteration = [
            (
                "ivector-extractor-acc-stats final.ie ark:feats.train.$job.ark ark,s,cs:post.train.$job.ark acc.$job",
                jobs,
            ),
            ("ivector-extractor-sum-accs acc.* acc", 1),
            (f"ivector-extractor-est --num-threads={jobs} final.ie acc final.ie", 1),
        ]
        start = (
            "gmm-global-to-fgmm final.dubm - | "
            f"ivector-extractor-init --use-weights=false --ivector-dim={extractor.ivector_dim} - final.ie"
        )
        posteriors = "gmm-global-get-post --n=20 --min-post=0.025 final.dubm ark:feats.$part.ark ark:post.$part.ark"
        # Both sets in one process, since loading the extractor is itself slow.
        extract = (
            'ivector-extract --compute-objf-change=false final.ie "ark:cat feats.*.$job.ark |" '
            '"ark:cat post.*.$job.ark |" ark:ivectors.$job.ark'
        )
        stages = {
            "1": [each_set(mfcc)],
            "2": [(self.ubm_command("'ark:cat feats.train.*.ark |'"), 1)],
            "3": [each_set(posteriors)],
            "4": [(start, 1), *iteration * EXTRACTOR_ITERATIONS],
            "5": [(extract, jobs)],
        }
        seconds = {}
        for stage, commands in stages.items():
            began = time.perf_counter()
            for command in commands:
                self.run(*command)
            seconds[stage] = time.perf_counter() - began
        return seconds
