"""The command line: options, progress and error handling. No science lives here."""
