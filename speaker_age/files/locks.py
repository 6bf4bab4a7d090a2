"""Keeping two processes from working in one place."""

import errno
import fcntl
import sys
from pathlib import Path

NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # as from Lustre without `flock`, or NFS without its daemon


def claim(descriptor: int, folder: Path) -> bool:
    """Lock a file for as long as it is open. False if another process holds it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        print(f"{folder} is on a file system without locks, so take care to start only one run there.", file=sys.stderr)
    return True
