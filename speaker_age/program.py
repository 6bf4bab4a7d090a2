"""What every command-line program shares: option syntax, and errors without tracebacks."""

import argparse
import gc
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from speaker_age.errors import UserError


def boolean(text: str) -> bool:
    """Kaldi's spellings of true and false, and the everyday ones."""
    word = text.strip().lower()
    if word in ("true", "t", "1", "yes"):
        return True
    if word in ("false", "f", "0", "no"):
        return False
    raise ValueError("use true or false")


def positive(text: str) -> int:
    """A whole number above zero."""
    if int(text) < 1:
        raise ValueError("use a whole number above zero")
    return int(text)


def named_folder(argument: str, name: str = r"\w[\w.-]*") -> tuple[str | None, Path]:
    """DIR, or NAME=DIR, where NAME matches the pattern `name`."""
    named = None if Path(argument).exists() else re.fullmatch(f"({name})=(.+)", argument)
    return (named[1], Path(named[2])) if named else (None, Path(argument))


class Parser(argparse.ArgumentParser):
    """Takes a program's docstring as its help, and keeps usage errors to one line."""

    def __init__(self, description: str | None = None, prog: str | None = None, **more: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, description=description, formatter_class=layout, allow_abbrev=False, **more)

    def error(self, message: str) -> NoReturn:
        message = message.replace("invalid boolean value:", "write true or false after it, not")
        if re.fullmatch(r"unrecognized arguments: [\d. ]+", message):
            message += '. Put several values of one option in quotes, as in "18 65"'
        self.exit(2, f"{self.prog}: error: {message}; see --help\n")


@cache  # a fork inherits the effect, and would have to clear the block
def _keep_temporaries() -> None:
    """Once glibc has seen a block this large freed, it keeps NumPy's temporaries instead of returning each to the
    system. That saves a fifth of the time that features take."""
    bytes(30 << 20)


def run(main: Callable[[], int | None], name: str | None = None) -> NoReturn:
    """Call a program's main function and exit with its status."""
    name = name or Path(sys.argv[0]).name
    try:
        _keep_temporaries()
        gc.freeze()  # what the imports made lives to the end, so collections need not look at it again
        sys.exit(main())
    except UserError as error:
        sys.exit(f"{name}: error: {error}")
    except BrokenPipeError:
        # The reader (`| head`) has left; without this Python complains again while it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"{name}: error: {place}{error.strerror or error}. Put that right and repeat the command.")
    except MemoryError:
        sys.exit(f"{name}: error: out of memory. Lower --nj or the model sizes, and repeat the command.")
    except RuntimeError as error:
        # torch raises several classes for this, and naming any of them here would load it for every command.
        if not re.match("CUDA (error: )?out of memory", str(error)):
            raise
        sys.exit(f"{name}: error: the GPU is out of memory. Lower --nj or the model sizes, or use --device cpu.")
    except KeyboardInterrupt:
        print(f"{name}: interrupted; nothing that was finished is lost", file=sys.stderr)
        sys.exit(130)
