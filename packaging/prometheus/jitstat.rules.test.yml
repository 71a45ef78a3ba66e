# Run with: promtool test rules jitstat.rules.test.yml
rule_files: [jitstat.rules.yml]
evaluation_interval: 1m

tests:
  - name: time in GC is a share of each process's time
    interval: 1m
    input_series:
      - {series: 'jitstat_gc_pause_seconds_sum{service="busy"}', values: 0+12x30}
      - {series: 'jitstat_watch_time_seconds_total{service="busy"}', values: 0+60x30}
      - {series: 'jitstat_gc_pause_seconds_sum{service="wide"}', values: 0+12x30}
      - {series: 'jitstat_watch_time_seconds_total{service="wide"}', values: 0+480x30}
    alert_rule_test:
      - {eval_time: 8m, alertname: JitstatTimeInGC, exp_alerts: []}
      - eval_time: 20m
        alertname: JitstatTimeInGC
        exp_alerts:
          - exp_labels: {service: busy, severity: warning}
            exp_annotations:
              summary: busy spends 20% of its time in GC pauses
              description: Its heap may be too small for what it allocates. jitstat_gc_causes_total says why it collects.

  - name: one long pause among many short ones alerts for ten minutes
    interval: 1m
    input_series:
      - {series: 'jitstat_gc_pause_seconds_count{service="shop"}', values: 0+100x9 1001+100x20}
      - {series: 'jitstat_gc_pause_seconds_bucket{service="shop",le="0.5"}', values: 0+100x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: JitstatLongPauses, exp_alerts: []}
      - eval_time: 11m
        alertname: JitstatLongPauses
        exp_alerts:
          - exp_labels: {service: shop, severity: warning}
            exp_annotations:
              summary: shop had a GC pause of over 500 ms in the last 10 minutes
              description: Run jitstat --slow 500ms on the host to see the kind and cause of each.
      - {eval_time: 22m, alertname: JitstatLongPauses, exp_alerts: []}

  - name: a rise in exits alerts and a steady high rate does not
    interval: 1m
    input_series:
      - {series: 'jitstat_jit_exits_total{service="shop",reason="opt_mult"}', values: 0+60x99 6000+60000x20}
      - {series: 'jitstat_jit_exits_total{service="steady",reason="send"}', values: 0+600000x120}
    alert_rule_test:
      - {eval_time: 99m, alertname: JitstatExitStorm, exp_alerts: []}
      - eval_time: 115m
        alertname: JitstatExitStorm
        exp_alerts:
          - exp_labels: {service: shop, severity: warning}
            exp_annotations:
              summary: shop falls out of compiled code 1k times a second
              description: That is over ten times its usual rate. Run jitstat on the host to see which methods exit.

  - name: lost events alert until they are ten minutes old
    interval: 1m
    input_series:
      - {series: 'jitstat_probe_lost_total{service="shop"}', values: 0+0x5 7+0x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: JitstatLostEvents, exp_alerts: []}
      - eval_time: 7m
        alertname: JitstatLostEvents
        exp_alerts:
          - exp_labels: {service: shop, severity: info}
            exp_annotations:
              summary: jitstat lost events of shop
              description: The kernel could not record them, so this service's counts are too low.
      - {eval_time: 20m, alertname: JitstatLostEvents, exp_alerts: []}
