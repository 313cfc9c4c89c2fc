# Example alerts, as a Prometheus rules file. For the operator, put `groups` under a
# PrometheusRule's `spec`.
groups:
  - name: eventrules
    rules:
      - alert: EventrulesDown # For each installation. After an uninstall, silence it for a day.
        expr: >-
          max by (namespace, job) (max_over_time(eventrules_leader[1d]))
          unless max by (namespace, job) (eventrules_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} answers any more, so no rule runs.
      - alert: EventrulesIsMissing
        expr: absent(eventrules_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No eventrules replica is being scraped at all.
      - alert: EventrulesHasNoLeader
        expr: max by (namespace, job) (eventrules_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the Lease, so no rule runs.
      - alert: EventrulesRuleIsNotWatching
        expr: eventrules_watch_state{state!="watching"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watch of {{ $labels.rule }} is {{ $labels.state }}.
      - alert: EventrulesActionsFail
        expr: increase(eventrules_actions_total{outcome="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: An action of {{ $labels.rule }} has failed. See the Warning Events.
      - alert: EventrulesObjectsAreStuck
        expr: eventrules_failing_objects > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} keeps failing or refusing on {{ $value }} objects."
      - alert: EventrulesBacklog
        expr: eventrules_queue_depth > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects wait for {{ $labels.rule }}."
      - alert: EventrulesRuleIsSlowed
        expr: increase(eventrules_slowdowns_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} keeps firing on one object. Something may be undoing it."
      - alert: EventrulesRulesAreBad
        expr: eventrules_reload_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The rule files are invalid. The last good set runs, but a new pod cannot start.
