"""The one exception that means "your input needs a change", as opposed to a fault of ours."""


class LlardError(Exception):
    """A problem that the user can fix. The message says how, and commands print it without a traceback."""
