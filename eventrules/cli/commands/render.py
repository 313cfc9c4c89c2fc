"""`eventrules render`: rules with their parameters and uses worked out."""

from eventrules.cli.options import RulePaths


def render(paths: RulePaths) -> None:
    """Print the plain rules that these files stand for.

    Examples:

    \b
      eventrules render clusters/eu.yaml
      eventrules render clusters/eu.yaml > rendered.yaml
    """
    from eventrules.analysis import loading
    from eventrules.cli.output.rendering import rendered

    print(rendered(loading.load(paths)), end="")
