"""The root of the exception tree. Each layer adds its own branches."""


class EventrulesError(Exception):
    """A failure whose text is a complete message for the user, free of credentials."""

    exit_status = 1


class UsageError(EventrulesError):
    """A bad call or a bad file: trying again cannot help."""

    exit_status = 2
