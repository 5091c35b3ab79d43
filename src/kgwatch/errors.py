"""The one exception that stands for an expected failure."""


class KgwatchError(Exception):
    """A failure that the user can mend. The command line prints it without a traceback."""
