#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Run jobs as processes on this machine, as many at once as its cores allow.

--mem and --gpu have no effect here: they let one --cmd stand in for another.
"""

from speaker_age.program import run
from speaker_age.runners.jobs import common_parser, parse_jobs, run_jobs
from speaker_age.runners.local import run_locally


def main() -> int:
    jobs, options = parse_jobs(common_parser(__doc__))
    return run_jobs(jobs, lambda: run_locally(jobs, options.max_jobs_run))


if __name__ == "__main__":
    run(main)
