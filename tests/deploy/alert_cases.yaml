# For `promtool test rules`. Samples are a minute apart: `1x9` is ten samples of 1, and `_x9` is
# nine that are missing. `exp_alerts` lists all that fire, so every other series must be quiet.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: One installation goes away, while another only replaces its pod
    interval: 1m
    input_series:
      - {series: 'eventrules_leader{namespace="gone",job="j",pod="a"}', values: 1x9 stale}
      - {series: 'eventrules_leader{namespace="gone",job="other",pod="d"}', values: 1x15}
      - {series: 'eventrules_leader{namespace="well",job="j",pod="b"}', values: 1x9 stale}
      - {series: 'eventrules_leader{namespace="well",job="j",pod="c"}', values: _x12 1x3}
    alert_rule_test:
      - {alertname: EventrulesDown, eval_time: 14m, exp_alerts: []}
      - alertname: EventrulesDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: gone, job: j}
            exp_annotations:
              summary: No replica of j answers any more, so no rule runs.

  - name: Nothing is scraped
    interval: 1m
    input_series:
      - {series: 'eventrules_leader', values: 0x9 stale}
    alert_rule_test:
      - {alertname: EventrulesIsMissing, eval_time: 14m, exp_alerts: []}
      - alertname: EventrulesIsMissing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No eventrules replica is being scraped at all.

  - name: One installation has only standbys, while another hands over
    interval: 1m
    input_series:
      - {series: 'eventrules_leader{namespace="stuck",job="j",pod="a"}', values: 1x4 0x9}
      - {series: 'eventrules_leader{namespace="stuck",job="other",pod="d"}', values: 1x15}
      - {series: 'eventrules_leader{namespace="well",job="j",pod="b"}', values: 1x4 0x9}
      - {series: 'eventrules_leader{namespace="well",job="j",pod="c"}', values: 0x5 1x9}
    alert_rule_test:
      - {alertname: EventrulesHasNoLeader, eval_time: 6m, exp_alerts: []}
      - alertname: EventrulesHasNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: stuck, job: j}
            exp_annotations:
              summary: No replica holds the Lease, so no rule runs.

  - name: A watch keeps failing, while others recover, work or are paused
    interval: 1m
    input_series:
      - {series: 'eventrules_watch_state{rule="a",state="failing"}', values: 1x10}
      - {series: 'eventrules_watch_state{rule="b",state="failing"}', values: 1x8 0x1}
      - {series: 'eventrules_watch_state{rule="c",state="watching"}', values: 1x10}
      - {series: 'eventrules_watch_state{rule="d",state="paused"}', values: 1x10}
    alert_rule_test:
      - {alertname: EventrulesRuleIsNotWatching, eval_time: 9m, exp_alerts: []}
      - alertname: EventrulesRuleIsNotWatching
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, rule: a, state: failing}
            exp_annotations:
              summary: The watch of a is failing.

  - name: One rule stays paused, and another is resumed
    interval: 1m
    input_series:
      - {series: 'eventrules_rule_paused{rule="a"}', values: 1x60}
      - {series: 'eventrules_rule_paused{rule="b"}', values: 1x50 0x9}
    alert_rule_test:
      - {alertname: EventrulesRuleIsPaused, eval_time: 59m, exp_alerts: []}
      - alertname: EventrulesRuleIsPaused
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, rule: a}
            exp_annotations:
              summary: a is still paused. `eventrules resume` starts it again.

  - name: Events are lost, also before the first scrape of a series or a process
    interval: 1m
    input_series:
      - {series: 'eventrules_lost_events_total{pod="rises",rule="a"}', values: 0x29 1x30}
      - {series: 'eventrules_lost_events_total{pod="new",rule="a"}', values: _x30 1x30}
      - {series: 'eventrules_lost_events_total{pod="restarts",rule="a"}', values: 1x60}
      - {series: 'eventrules_lost_events_total{pod="steady",rule="a"}', values: 1x60}
      - {series: 'eventrules_lost_events_total{pod="unscraped",rule="a"}', values: 1x4 _x20 1x35}
      - {series: 'eventrules_lost_events_total{pod="clean",rule="a"}', values: _x30 0x30}
      - {series: 'eventrules_process_start_time_seconds{pod="restarts"}', values: 0x29 1800x30}
      - {series: 'eventrules_process_start_time_seconds{pod="clean"}', values: _x30 1800x30}
    alert_rule_test:
      - {alertname: EventrulesEventsWereLost, eval_time: 29m, exp_alerts: []}
      - alertname: EventrulesEventsWereLost
        eval_time: 31m
        exp_alerts: &EventrulesEventsWereLost
          - exp_labels: {severity: warning, pod: rises, rule: a}
            exp_annotations:
              summary: a has lost events. See `eventrules status`.
          - exp_labels: {severity: warning, pod: new, rule: a}
            exp_annotations:
              summary: a has lost events. See `eventrules status`.
          - exp_labels: {severity: warning, pod: restarts, rule: a}
            exp_annotations:
              summary: a has lost events. See `eventrules status`.
      - {alertname: EventrulesEventsWereLost, eval_time: 43m, exp_alerts: *EventrulesEventsWereLost}
      - {alertname: EventrulesEventsWereLost, eval_time: 46m, exp_alerts: []}

  - name: Actions fail, also before the first scrape of a series or a process
    interval: 1m
    input_series:
      - {series: 'eventrules_actions_total{pod="rises",rule="a",outcome="failed"}', values: 0x29 1x30}
      - {series: 'eventrules_actions_total{pod="new",rule="a",outcome="failed"}', values: _x30 1x30}
      - {series: 'eventrules_actions_total{pod="restarts",rule="a",outcome="failed"}', values: 1x60}
      - {series: 'eventrules_actions_total{pod="steady",rule="a",outcome="failed"}', values: 1x60}
      - {series: 'eventrules_actions_total{pod="unscraped",rule="a",outcome="failed"}', values: 1x4 _x20 1x35}
      - {series: 'eventrules_actions_total{pod="clean",rule="a",outcome="failed"}', values: _x30 0x30}
      - {series: 'eventrules_actions_total{pod="clean",rule="a",outcome="done"}', values: _x30 1+1x30}
      - {series: 'eventrules_process_start_time_seconds{pod="restarts"}', values: 0x29 1800x30}
      - {series: 'eventrules_process_start_time_seconds{pod="clean"}', values: _x30 1800x30}
    alert_rule_test:
      - {alertname: EventrulesActionsFail, eval_time: 29m, exp_alerts: []}
      - alertname: EventrulesActionsFail
        eval_time: 31m
        exp_alerts: &EventrulesActionsFail
          - exp_labels: {severity: warning, pod: rises, rule: a, outcome: failed}
            exp_annotations:
              summary: An action of a has failed. See the Warning Events.
          - exp_labels: {severity: warning, pod: new, rule: a, outcome: failed}
            exp_annotations:
              summary: An action of a has failed. See the Warning Events.
          - exp_labels: {severity: warning, pod: restarts, rule: a, outcome: failed}
            exp_annotations:
              summary: An action of a has failed. See the Warning Events.
      - {alertname: EventrulesActionsFail, eval_time: 43m, exp_alerts: *EventrulesActionsFail}
      - {alertname: EventrulesActionsFail, eval_time: 46m, exp_alerts: []}

  - name: A rule is slowed, also before the first scrape of a series or a process
    interval: 1m
    input_series:
      - {series: 'eventrules_slowdowns_total{pod="rises",rule="a"}', values: 0x29 1x30}
      - {series: 'eventrules_slowdowns_total{pod="new",rule="a"}', values: _x30 1x30}
      - {series: 'eventrules_slowdowns_total{pod="restarts",rule="a"}', values: 1x60}
      - {series: 'eventrules_slowdowns_total{pod="steady",rule="a"}', values: 1x60}
      - {series: 'eventrules_slowdowns_total{pod="unscraped",rule="a"}', values: 1x4 _x20 1x35}
      - {series: 'eventrules_slowdowns_total{pod="clean",rule="a"}', values: _x30 0x30}
      - {series: 'eventrules_process_start_time_seconds{pod="restarts"}', values: 0x29 1800x30}
      - {series: 'eventrules_process_start_time_seconds{pod="clean"}', values: _x30 1800x30}
    alert_rule_test:
      - {alertname: EventrulesRuleIsSlowed, eval_time: 29m, exp_alerts: []}
      - alertname: EventrulesRuleIsSlowed
        eval_time: 31m
        exp_alerts: &EventrulesRuleIsSlowed
          - exp_labels: {severity: warning, pod: rises, rule: a}
            exp_annotations:
              summary: a keeps firing on one object. Something may be undoing it.
          - exp_labels: {severity: warning, pod: new, rule: a}
            exp_annotations:
              summary: a keeps firing on one object. Something may be undoing it.
          - exp_labels: {severity: warning, pod: restarts, rule: a}
            exp_annotations:
              summary: a keeps firing on one object. Something may be undoing it.
      - {alertname: EventrulesRuleIsSlowed, eval_time: 43m, exp_alerts: *EventrulesRuleIsSlowed}
      - {alertname: EventrulesRuleIsSlowed, eval_time: 46m, exp_alerts: []}

  - name: Objects keep failing, while another rule recovers and a third is paused
    interval: 1m
    input_series:
      - {series: 'eventrules_failing_objects{rule="a"}', values: 2x15}
      - {series: 'eventrules_failing_objects{rule="b"}', values: 2x9 0x5}
      - {series: 'eventrules_failing_objects{rule="c"}', values: 2x15}
      - {series: 'eventrules_rule_paused{rule="a"}', values: 0x15}
      - {series: 'eventrules_rule_paused{rule="c"}', values: 1x15}
    alert_rule_test:
      - {alertname: EventrulesObjectsAreStuck, eval_time: 14m, exp_alerts: []}
      - alertname: EventrulesObjectsAreStuck
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, rule: a}
            exp_annotations:
              summary: a keeps failing or refusing on 2 objects.

  - name: A queue stays long, while another rule recovers and a third is paused
    interval: 1m
    input_series:
      - {series: 'eventrules_queue_depth{rule="a"}', values: 101x15}
      - {series: 'eventrules_queue_depth{rule="b"}', values: 101x9 100x5}
      - {series: 'eventrules_queue_depth{rule="c"}', values: 101x15}
      - {series: 'eventrules_rule_paused{rule="a"}', values: 0x15}
      - {series: 'eventrules_rule_paused{rule="c"}', values: 1x15}
    alert_rule_test:
      - {alertname: EventrulesBacklog, eval_time: 14m, exp_alerts: []}
      - alertname: EventrulesBacklog
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, rule: a}
            exp_annotations:
              summary: 101 objects wait for a.

  - name: The rule files are invalid until someone mends them
    interval: 1m
    input_series:
      - {series: 'eventrules_reload_failing', values: 1x9 0}
    alert_rule_test:
      - {alertname: EventrulesRulesAreBad, eval_time: 4m, exp_alerts: []}
      - alertname: EventrulesRulesAreBad
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The rule files are invalid. The last good set runs, but a new pod cannot start.
      - {alertname: EventrulesRulesAreBad, eval_time: 10m, exp_alerts: []}

  - name: One replica cannot store a request, and another only turns strangers away
    interval: 1m
    input_series:
      - {series: 'eventrules_requests_total{pod="a",code="503"}', values: 0x19 1x30}
      - {series: 'eventrules_requests_total{pod="b",code="503"}', values: 0x50}
      - {series: 'eventrules_requests_total{pod="b",code="401"}', values: 0+1x50}
    alert_rule_test:
      - {alertname: EventrulesRequestsAreNotStored, eval_time: 19m, exp_alerts: []}
      - alertname: EventrulesRequestsAreNotStored
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, pod: a, code: "503"}
            exp_annotations:
              summary: A replica has answered webhook requests with 503. Their senders may not try again.
      - {alertname: EventrulesRequestsAreNotStored, eval_time: 40m, exp_alerts: []}

  - name: Deliveries wait for two rules, of which one is paused, and a standby sees them too
    interval: 1m
    input_series:
      - {series: 'eventrules_oldest_waiting_delivery_seconds{pod="a",rule="a"}', values: 0+60x16}
      - {series: 'eventrules_oldest_waiting_delivery_seconds{pod="a",rule="b"}', values: 0+60x16}
      - {series: 'eventrules_oldest_waiting_delivery_seconds{pod="b",rule="b"}', values: 0+60x16}
      - {series: 'eventrules_rule_paused{pod="a",rule="b"}', values: 1x16}
      - {series: 'eventrules_leader{pod="a"}', values: 1x16}
      - {series: 'eventrules_leader{pod="b"}', values: 0x16}
    alert_rule_test:
      - {alertname: EventrulesDeliveriesWait, eval_time: 15m, exp_alerts: []}
      - alertname: EventrulesDeliveriesWait
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, pod: a, rule: a}
            exp_annotations:
              summary: A request or tick has waited for a for over 15 minutes.

  - name: The deliveries of a removed rule expire
    interval: 1m
    input_series:
      - {series: 'eventrules_expired_deliveries_total', values: 0x19 2x30}
    alert_rule_test:
      - {alertname: EventrulesDeliveriesExpired, eval_time: 19m, exp_alerts: []}
      - alertname: EventrulesDeliveriesExpired
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Deliveries were lost, because their rule was missing or a dry run.
      - {alertname: EventrulesDeliveriesExpired, eval_time: 40m, exp_alerts: []}
