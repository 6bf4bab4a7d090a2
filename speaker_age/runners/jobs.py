"""What all runners share: the command line, the script and log of a job, interruption and the report."""

import re
import shlex
import signal
import sys
from argparse import REMAINDER, Namespace
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from speaker_age.errors import UserError
from speaker_age.program import Parser, positive

MAX_JOBS = 10_000
SHOWN_LINES, SHOWN_JOBS = 25, 10
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PROTOCOL = """
The command runs once for each number in the range, which takes the place of
JOB in the log's name and in the command (but not in a word such as JOBS).
Without a range there is one job. The words | && || ; and redirections such as
> are passed to bash if you escape them; every other word stays as it is.

The status is 1 if any job fails, and the end of its log is shown.
Ctrl-C, SIGTERM and SIGHUP stop all jobs."""


@dataclass(frozen=True)
class Jobs:
    numbers: range
    variable: str | None  # usually "JOB"
    log_pattern: str
    words: list[str]
    threads: int

    def fill(self, text: str, number: int | str) -> str:
        return re.sub(f"(?<![A-Z]){self.variable}(?![A-Z])", str(number), text) if self.variable else text

    def log(self, number: int) -> Path:
        return Path(self.fill(self.log_pattern, number))

    def script(self, number: int) -> str:
        """Bash that runs one job, logs it as Kaldi does and exits with its status."""
        command = " ".join(_for_bash(self.fill(word, number)) for word in self.words)
        return f"""
            exec </dev/null >>{shlex.quote(str(self.log(number)))} 2>&1 || exit
            export OMP_NUM_THREADS={self.threads} OPENBLAS_NUM_THREADS={self.threads} MKL_NUM_THREADS={self.threads}
            printf '# %s\\n' {shlex.quote(command)} "Started at $(date) on $HOSTNAME" ''
            trap : TERM  # outlive the command, to record how it ended
            bash -o pipefail -c {shlex.quote(command)}
            code=$?
            echo "# Accounting: time=$SECONDS threads={self.threads}"
            echo "# Ended (code $code) at $(date), elapsed time $SECONDS seconds"
            exit $code
        """

    def logged_status(self, number: int) -> int | None:
        """The status in the last line of a job's log, or None if the job did not get to write one."""
        codes = re.findall(r"^# Ended \(code (\d+)\)", "".join(_tail(self.log(number))), re.MULTILINE)
        return int(codes[-1]) if codes else None


def common_parser(description: str | None) -> Parser:
    parser = Parser(f"{description}{PROTOCOL}")
    parser.usage = "%(prog)s [options] [JOB=1:N] path/x.JOB.log command..."
    parser.add_argument("--mem", type=memory, metavar="4G", help="memory for each job")
    parser.add_argument("--num-threads", type=positive, default=1, metavar="N", help="cores for each job (default 1)")
    parser.add_argument("--gpu", type=count, default=0, metavar="N", help="GPUs for each job")
    parser.add_argument("--max-jobs-run", type=positive, metavar="N", help="the most jobs that run at once")
    parser.add_argument("words", nargs=REMAINDER, metavar="...", help="the range, the log and the command")
    return parser


def memory(text: str) -> str:
    """A size such as 500M or 1.5G in whole megabytes, since Slurm takes no fractions."""
    size = re.fullmatch(r"(\d+(?:\.\d+)?)(?:([KMGT])B?)?", text.upper())
    if not size:
        raise ValueError("use a size such as 4G")
    return f"{max(1, round(float(size[1]) * 1024 ** ('KMGT'.index(size[2] or 'M') - 1)))}M"


def count(text: str) -> int:
    return int(text) and positive(text)


def parse_jobs(parser: Parser) -> tuple[Jobs, Namespace]:
    """The jobs and options on the command line. As in Kaldi, options may stand on either side of the range."""
    options = parser.parse_args()
    variable, numbers = None, range(1, 2)
    if options.words and re.fullmatch(r"[A-Za-z_]\w*=[^/.]*", options.words[0]):
        variable, numbers = _parse_range(options.words[0])
        options = parser.parse_args(options.words[1:], options)
    if len(options.words) < 2:
        parser.error("name a log and a command")
    jobs = Jobs(numbers, variable, options.words[0], options.words[1:], options.num_threads)
    if len(numbers) > 1 and jobs.log(1) == jobs.log(2):
        raise UserError(f"the jobs would share the log {jobs.log_pattern}. Put {variable} into its name.")
    return jobs, options


def run_jobs(jobs: Jobs, run: Callable[[], dict[int, str]]) -> int:
    """The exit status after `run`, which says what befell each job that failed, and stops the jobs if it is left."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _leave)
    failures = run()
    if not failures:
        return 0
    first = jobs.log(min(failures))
    lines = [f"{Path(sys.argv[0]).name}: {len(failures)} of {len(jobs.numbers)} jobs failed"]
    lines += [f"  job {n} {failures[n]}; see {jobs.log(n)}" for n in sorted(failures)[:SHOWN_JOBS]]
    if tail := _tail(first):
        lines += [f"The end of {first}:", *(f"  {line.rstrip()}" for line in tail)]
    print("\n".join(lines), file=sys.stderr)
    return 1


def clear_logs(jobs: Jobs) -> None:
    """Start each log empty, so that an earlier run's last line is never taken for this one's."""
    for log in map(jobs.log, jobs.numbers):
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")


def describe(status: int) -> str:
    """Words for a status other than 0. Bash reports a signal as 128 plus its number, and Python as its negative."""
    number = -status if status < 0 else status - 128
    if number not in list(signal.Signals):
        return f"ended with status {status}"
    hint = ", perhaps for want of memory" if number == signal.SIGKILL else ""
    return f"was killed by {signal.Signals(number).name}{hint}"


def _parse_range(text: str) -> tuple[str, range]:
    variable, _, span = text.partition("=")
    bounds = re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", span)
    numbers = range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1) if bounds else range(0)
    if not 1 <= len(numbers) <= MAX_JOBS or numbers[0] < 1:
        raise UserError(f"{text} is not a range of 1 to {MAX_JOBS} jobs counted from 1. Write it like {variable}=1:4.")
    return variable, numbers


def _for_bash(word: str) -> str:
    if re.fullmatch(r"\||&&|\|\||;|\d?>&\d", word):
        return word
    if redirection := re.fullmatch(r"(\d?>>?|<)(\S*)", word):
        return redirection[1] + (redirection[2] and shlex.quote(redirection[2]))
    return shlex.quote(word)


def _tail(log: Path) -> list[str]:
    try:
        with log.open(encoding="utf-8", errors="replace") as file:
            return list(deque(file, SHOWN_LINES))
    except FileNotFoundError:
        return []


def _leave(number: int, _frame: object) -> None:
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)  # a second Ctrl-C must not cut short the stopping of the jobs
    sys.exit(128 + number)
