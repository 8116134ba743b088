"""The errors that users see without a traceback."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the cure."""


class TransientError(UserError):
    """A remote service failed in a way that may pass, so that another try is worthwhile."""


class PartialRunError(UserError):
    """The run has published, but a part of it failed."""
