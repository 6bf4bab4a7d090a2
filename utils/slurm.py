#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Run jobs on a Slurm cluster as one job array, and wait for them.

  ./run.sh --nj 16 --cmd "utils/slurm.py --partition short --sbatch account=lab"

Jobs get this environment and working directory, so the nodes must share the
file system. Jobs that a killed runner left behind with the same logs are
cancelled first.
"""

from speaker_age.program import run
from speaker_age.runners.jobs import common_parser, parse_jobs, run_jobs
from speaker_age.runners.slurm import run_on_slurm


def main() -> int:
    parser = common_parser(__doc__)
    parser.add_argument("--partition", metavar="NAME", help="the partition to run in")
    parser.add_argument("--time", metavar="H:MM:SS", help="the time limit of each job, in any of sbatch's forms")
    parser.add_argument(
        "--sbatch", action="append", default=[], metavar="NAME[=VALUE]", help="any long option of sbatch; may repeat"
    )
    jobs, options = parse_jobs(parser)
    wanted = {
        "cpus-per-task": options.num_threads,
        "mem": options.mem,
        "gres": options.gpu and f"gpu:{options.gpu}",
        "partition": options.partition,
        "time": options.time,
    }
    requests = [f"--{name}={value}" for name, value in wanted.items() if value]
    requests += [f"--{option.lstrip('-')}" for option in options.sbatch]
    return run_jobs(jobs, lambda: run_on_slurm(jobs, requests, options.max_jobs_run))


if __name__ == "__main__":
    run(main)
