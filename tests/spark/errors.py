from eventrules.errors import EventrulesError


class CheckError(EventrulesError):
    """Spark or a recipe did not do what the page says."""


def expect(what, actual, wanted):
    if actual != wanted:
        raise CheckError(f"{what} is {actual!r}, and should be {wanted!r}")
    print(f"ok: {what} is {actual!r}")
