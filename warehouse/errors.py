"""The one error that users see without a traceback."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the cure."""
