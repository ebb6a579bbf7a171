"""The one error and the one warning that users are meant to read."""


class InputError(ValueError):
    """A file, table or option cannot be used. The message names the cause; commands exit with status 2."""


class InputWarning(UserWarning):
    """The input was used, but something in it deserves a look."""
