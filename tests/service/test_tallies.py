from eventrules.language.rules.rule import Event, Rule, Watch
from eventrules.service.tallies import Tallies


def rules(*names):
    return [Rule(name, Watch(("pods",)), ()) for name in names]


def test_a_reload_keeps_a_tally_and_a_rule_that_comes_back_starts_at_zero():
    tallies = Tallies()
    tallies.set_rules(rules("kept", "removed"))
    tallies.matched("kept", Event.ADD)
    tallies.matched("removed", Event.ADD)
    tallies.set_rules(rules("kept"))
    tallies.matched("removed", Event.ADD)  # Its last work was still in flight.
    tallies.set_rules(rules("kept", "removed"))
    assert (tallies["kept"].matches, tallies["removed"].matches) == (1, 0)
