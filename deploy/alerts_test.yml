rule_files: [alerts.yml]

tests:
  - name: a leak alerts while its JVM runs, and is critical once the heap is nearly spent
    interval: 1m
    input_series:
      - { series: 'heaptap_jvm_running{jvm="a.htap"}', values: 1x60 }
      - { series: 'heaptap_jvm_running{jvm="exited.htap"}', values: 0x60 }
      - { series: 'heaptap_leak_suspect_rank{jvm="a.htap",kind="heap",class="a.Cart",holder="a.Cache.byUser"}', values: 1x60 }
      - { series: 'heaptap_leak_suspect_rank{jvm="exited.htap",kind="heap",class="a.Cart",holder="a.Cache.byUser"}', values: 1x60 }
      - { series: 'heaptap_leak_suspect_exhaustion_seconds{jvm="a.htap",kind="heap",class="a.Cart",holder="a.Cache.byUser"}', values: 36000x30 7200x30 }
      - { series: 'heaptap_leak_suspect_exhaustion_seconds{jvm="exited.htap",kind="heap",class="a.Cart",holder="a.Cache.byUser"}', values: 0x60 }
    alert_rule_test:
      - { eval_time: 10m, alertname: HeaptapLeakSuspected, exp_alerts: [] }
      - eval_time: 20m
        alertname: HeaptapLeakSuspected
        exp_alerts:
          - exp_labels: { severity: warning, jvm: a.htap, kind: heap, class: a.Cart, holder: a.Cache.byUser }
            exp_annotations:
              summary: a.Cart keeps growing in a.htap
              description: A heap leak, held by a.Cache.byUser. The live report has the path and the evidence.
      - { eval_time: 20m, alertname: HeaptapHeapFullSoon, exp_alerts: [] }
      - eval_time: 40m
        alertname: HeaptapHeapFullSoon
        exp_alerts:
          - exp_labels: { severity: critical, jvm: a.htap, kind: heap, class: a.Cart, holder: a.Cache.byUser }
            exp_annotations:
              summary: The heap of a.htap will be full in about 2h 0m 0s
              description: a.Cart is leaking behind a.Cache.byUser.

  - name: a full heap alerts, and a half-full one does not
    interval: 1m
    input_series:
      - { series: 'heaptap_jvm_running{jvm="full.htap"}', values: 1x10 }
      - { series: 'heaptap_heap_fullness_ratio{jvm="full.htap"}', values: 0.95x10 }
      - { series: 'heaptap_jvm_running{jvm="half.htap"}', values: 1x10 }
      - { series: 'heaptap_heap_fullness_ratio{jvm="half.htap"}', values: 0.5x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: HeaptapHeapNearlyFull
        exp_alerts:
          - exp_labels: { severity: critical, jvm: full.htap }
            exp_annotations:
              summary: Live objects fill 95% of the heap of full.htap
              description: No collection can free this memory. Raise -Xmx, or see the live report for what holds it.

  - name: old snapshots alert under G1, and not under Parallel
    interval: 1m
    input_series:
      - { series: 'heaptap_jvm_running{jvm="g1.htap"}', values: 1x20 }
      - { series: 'heaptap_jvm_info{jvm="g1.htap",pid="1",host="h",main="m",version="21",collector="G1",agent="1"}', values: 1x20 }
      - { series: 'heaptap_snapshot_age_seconds{jvm="g1.htap"}', values: 10800x20 }
      - { series: 'heaptap_jvm_running{jvm="parallel.htap"}', values: 1x20 }
      - { series: 'heaptap_jvm_info{jvm="parallel.htap",pid="2",host="h",main="m",version="21",collector="Parallel",agent="1"}', values: 1x20 }
      - { series: 'heaptap_snapshot_age_seconds{jvm="parallel.htap"}', values: 10800x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: HeaptapSnapshotsStale
        exp_alerts:
          - exp_labels: { severity: info, jvm: g1.htap }
            exp_annotations:
              summary: g1.htap has written no snapshot for 3h 0m 0s
              description: A leak would go unseen. Check the agent's interval option, and run heaptap status on the JVM.

  - name: dropped records alert for an hour
    interval: 1m
    input_series:
      - { series: 'heaptap_agent_dropped_records_total{jvm="a.htap"}', values: 0x10 3x90 }
    alert_rule_test:
      - { eval_time: 5m, alertname: HeaptapDroppingRecords, exp_alerts: [] }
      - eval_time: 20m
        alertname: HeaptapDroppingRecords
        exp_alerts:
          - exp_labels: { severity: warning, jvm: a.htap }
            exp_annotations:
              summary: The agent in a.htap is dropping records
              description: The disk that holds its file is slow or full.
      - { eval_time: 90m, alertname: HeaptapDroppingRecords, exp_alerts: [] }

  - name: a target's labels that rename a metric's hide no alert
    interval: 1m
    input_series:
      - { series: 'heaptap_jvm_running{jvm="a.htap",version="v2",collector="otel",kind="web"}', values: 1x20 }
      - { series: 'heaptap_jvm_info{jvm="a.htap",version="v2",collector="otel",kind="web",exported_version="21",exported_collector="G1",pid="1"}', values: 1x20 }
      - { series: 'heaptap_snapshot_age_seconds{jvm="a.htap",version="v2",collector="otel",kind="web"}', values: 10800x20 }
      - { series: 'heaptap_leak_suspect_rank{jvm="a.htap",version="v2",collector="otel",kind="web",exported_kind="heap",class="a.Cart"}', values: 1x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="HeaptapSnapshotsStale"}', value: 1 }
          - { labels: '{alertname="HeaptapLeakSuspected"}', value: 1 }

  - name: resources alert near their limits, and an OutOfMemoryError for an hour
    interval: 1m
    input_series:
      - { series: 'heaptap_jvm_running{jvm="a.htap"}', values: 1x30 0x60 }
      - { series: 'heaptap_resource_usage_ratio{jvm="a.htap",resource="metaspace"}', values: 0.95x90 }
      - { series: 'heaptap_resource_usage_ratio{jvm="a.htap",resource="threads"}', values: 0.5x90 }
      - { series: 'heaptap_resource_exhaustion_seconds{jvm="a.htap",resource="metaspace"}', values: 600x90 }
      - { series: 'heaptap_jvm_out_of_memory_time_seconds{jvm="a.htap",resource="metaspace"}', values: _x25 1500x65 }
    promql_expr_test:
      - expr: count by (alertname, resource) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="HeaptapResourceNearLimit",resource="metaspace"}', value: 1 }
          - { labels: '{alertname="HeaptapResourceRunsOutSoon",resource="metaspace"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{ labels: '{alertname="HeaptapOutOfMemory"}', value: 1 }]
      - { expr: ALERTS, eval_time: 90m, exp_samples: [] }
