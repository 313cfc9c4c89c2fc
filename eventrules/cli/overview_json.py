"""`status -o json`. Beyond the fixed keys, one appears only when it has something to say."""

import json

from eventrules.cli.overview import Overview, RunningRule, time_of


def overview_json(overview: Overview) -> str:
    state = overview.state
    rules = [_rule(rule) for rule in overview.rules]
    extras = _given(
        onlyInFiles=overview.only_in_files,
        unmatchedPauses=overview.unmatched_pauses,
        omittedRules=state.omitted_rules,
        reloadFailing=state.reload_failing,
        void=state.void,
    )
    return json.dumps({"leader": state.leader, "version": state.version, "rules": rules} | extras)


def json_without_state(leader: str | None) -> str:
    return json.dumps({"leader": leader, "version": None, "rules": []})


def _rule(rule: RunningRule) -> dict[str, object]:
    saved, lost = rule.saved, rule.saved.lost
    return {
        "name": rule.name,
        "state": saved.state,
        "matches": saved.matches,
        "failing": saved.failing,
        "lastError": saved.last_error or None,
    } | _given(
        differs=rule.differs,
        pending=rule.pending,
        dryRun=saved.dry_run,
        lost=lost and {"events": lost.events, "at": time_of(lost), "reason": lost.reason},
    )


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}
