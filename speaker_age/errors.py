"""The kinds of failure that a user can do something about."""


class UserError(Exception):
    """Bad input or settings. The message names the place and the remedy, and is shown without a traceback."""


class UnusableAudio(UserError):
    """One utterance cannot be used. A batch lists it with this reason and carries on."""


class UnreadableAudio(UnusableAudio):
    """A file could not be opened, or a command failed. Unlike other reasons, this one may be gone in the next run."""
