"""Expected failures. A message is one line: the file, the line or record, the cause and the remedy."""


class NucsiftError(Exception):
    """The data cannot be used as it is. The command line exits with 1."""


class UsageError(NucsiftError):
    """The options do not make sense. The command line exits with 2."""
