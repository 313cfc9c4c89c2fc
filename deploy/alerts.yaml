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
        expr: eventrules_watch_state{state!="watching", state!="paused"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watch of {{ $labels.rule }} is {{ $labels.state }}.
      - alert: EventrulesRuleIsPaused
        expr: eventrules_rule_paused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} is still paused. `eventrules resume` starts it again."
      - alert: EventrulesEventsWereLost
        # A counter often rises before its first scrape, which `increase` misses. The second line
        # covers a new pod or rule, and the third a restart that reaches the same count.
        expr: >-
          increase(eventrules_lost_events_total[15m]) > 0
          or eventrules_lost_events_total > 0 unless last_over_time(eventrules_lost_events_total[1h] offset 15m)
          or eventrules_lost_events_total > 0 and ignoring (rule) time() - eventrules_process_start_time_seconds < 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} has lost events. See `eventrules status`."
      - alert: EventrulesActionsFail
        # The same three lines as for lost events.
        expr: >-
          increase(eventrules_actions_total{outcome="failed"}[15m]) > 0
          or eventrules_actions_total{outcome="failed"} > 0 unless last_over_time(eventrules_actions_total[1h] offset 15m)
          or eventrules_actions_total{outcome="failed"} > 0 and ignoring (rule, outcome) time() - eventrules_process_start_time_seconds < 900
        labels: {severity: warning}
        annotations:
          summary: An action of {{ $labels.rule }} has failed. See the Warning Events.
      - alert: EventrulesObjectsAreStuck
        expr: eventrules_failing_objects > 0 unless eventrules_rule_paused == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} keeps failing or refusing on {{ $value }} objects."
      - alert: EventrulesBacklog
        expr: eventrules_queue_depth > 100 unless eventrules_rule_paused == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects wait for {{ $labels.rule }}."
      - alert: EventrulesRuleIsSlowed
        # The same three lines as for lost events.
        expr: >-
          increase(eventrules_slowdowns_total[15m]) > 0
          or eventrules_slowdowns_total > 0 unless last_over_time(eventrules_slowdowns_total[1h] offset 15m)
          or eventrules_slowdowns_total > 0 and ignoring (rule) time() - eventrules_process_start_time_seconds < 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} keeps firing on one object. Something may be undoing it."
      - alert: EventrulesRulesAreBad
        expr: eventrules_reload_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The rule files are invalid. The last good set runs, but a new pod cannot start.
      - alert: EventrulesRequestsAreNotStored
        # The same three lines as for lost events. GitHub and GitLab do not try again.
        expr: >-
          increase(eventrules_requests_total{code="503"}[15m]) > 0
          or eventrules_requests_total{code="503"} > 0 unless last_over_time(eventrules_requests_total[1h] offset 15m)
          or eventrules_requests_total{code="503"} > 0 and ignoring (code) time() - eventrules_process_start_time_seconds < 900
        labels: {severity: warning}
        annotations:
          summary: A replica has answered webhook requests with 503. Their senders may not try again.
      - alert: EventrulesDeliveriesWait # A failing one is given up after an hour.
        expr: >-
          eventrules_oldest_waiting_delivery_seconds > 900 and ignoring (rule) eventrules_leader == 1
          unless eventrules_rule_paused == 1
        labels: {severity: warning}
        annotations:
          summary: A request or tick has waited for {{ $labels.rule }} for over 15 minutes.
      - alert: EventrulesDeliveriesExpired
        # The same three lines as for lost events.
        expr: >-
          increase(eventrules_expired_deliveries_total[15m]) > 0
          or eventrules_expired_deliveries_total > 0 unless last_over_time(eventrules_expired_deliveries_total[1h] offset 15m)
          or eventrules_expired_deliveries_total > 0 and time() - eventrules_process_start_time_seconds < 900
        labels: {severity: warning}
        annotations:
          summary: Deliveries were lost, because their rule was missing or a dry run.
