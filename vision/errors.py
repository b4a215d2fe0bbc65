"""The one error that is meant for people to read."""


class InputError(ValueError):
    """Something the user gave, or has yet to set up, cannot be used.

    The message is one line of plain text that names the file or setting and the cause. Pages and
    commands show it as it is, in place of a traceback.
    """
