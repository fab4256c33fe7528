# Prometheus alert rules for `heaptap serve`. Test with: promtool test rules alerts_test.yml
# Series are matched on (job, instance, jvm), since a target's own labels, such as version, rename those of a metric.
groups:
  - name: heaptap
    rules:
      - alert: HeaptapLeakSuspected
        expr: heaptap_leak_suspect_rank and on (job, instance, jvm) heaptap_jvm_running == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.class }} keeps growing in {{ $labels.jvm }}"
          description: "A {{ $labels.kind }} leak{{ with $labels.holder }}, held by {{ . }}{{ end }}. The live report has the path and the evidence."

      - alert: HeaptapHeapFullSoon
        expr: heaptap_leak_suspect_exhaustion_seconds < 4 * 3600 and on (job, instance, jvm) heaptap_jvm_running == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The heap of {{ $labels.jvm }} will be full in about {{ $value | humanizeDuration }}"
          description: "{{ $labels.class }} is leaking{{ with $labels.holder }} behind {{ . }}{{ end }}."

      - alert: HeaptapHeapNearlyFull
        expr: heaptap_heap_fullness_ratio > 0.9 and heaptap_jvm_running == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Live objects fill {{ $value | humanizePercentage }} of the heap of {{ $labels.jvm }}"
          description: "No collection can free this memory. Raise -Xmx, or see the live report for what holds it."

      - alert: HeaptapResourceRunsOutSoon
        expr: heaptap_resource_exhaustion_seconds < 4 * 3600 and on (job, instance, jvm) heaptap_jvm_running == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.jvm }} will run out of {{ $labels.resource }} in about {{ $value | humanizeDuration }}"
          description: "It keeps growing towards its limit. The live report has the chart."

      - alert: HeaptapResourceNearLimit
        expr: heaptap_resource_usage_ratio > 0.9 and on (job, instance, jvm) heaptap_jvm_running == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.jvm }} uses {{ $value | humanizePercentage }} of its {{ $labels.resource }}"
          description: "Raise the limit, or see the live report for what grows."

      - alert: HeaptapOutOfMemory
        expr: time() - heaptap_jvm_out_of_memory_time_seconds < 3600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.jvm }} ran out of {{ $labels.resource }}"
          description: "Run heaptap leaks on the archive beside its file."

      # The agent asks only G1 and ZGC for a cycle. Under the others, hours without a full collection are healthy.
      - alert: HeaptapSnapshotsStale
        expr: >-
          heaptap_snapshot_age_seconds > 2 * 3600
          and heaptap_jvm_running == 1
          and on (job, instance, jvm) (heaptap_jvm_info{collector=~"G1|ZGC"} or heaptap_jvm_info{exported_collector=~"G1|ZGC"})
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.jvm }} has written no snapshot for {{ $value | humanizeDuration }}"
          description: "A leak would go unseen. Check the agent's interval option, and run heaptap status on the JVM."

      - alert: HeaptapDroppingRecords
        expr: increase(heaptap_agent_dropped_records_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The agent in {{ $labels.jvm }} is dropping records"
          description: "The disk that holds its file is slow or full."
