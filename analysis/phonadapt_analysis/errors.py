"""The one error that commands show as a plain message."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and, where it can, the remedy."""


class NotApplicable(InputError):
    """The data is sound, but not of the kind that this analysis needs. The message says what is missing."""
