# Prometheus alert rules for `heaptap serve`. Test with: promtool test rules alerts_test.yml
groups:
  - name: heaptap
    rules:
      - alert: HeaptapLeakSuspected
        expr: heaptap_leak_suspect_rank and ignoring (kind, class, holder) heaptap_jvm_running == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.class }} keeps growing in {{ $labels.jvm }}"
          description: "A {{ $labels.kind }} leak{{ with $labels.holder }}, held by {{ . }}{{ end }}. The live report has the path and the evidence."

      - alert: HeaptapHeapFullSoon
        expr: heaptap_leak_suspect_exhaustion_seconds < 4 * 3600 and ignoring (kind, class, holder) heaptap_jvm_running == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The heap of {{ $labels.jvm }} will be full in about {{ $value | humanizeDuration }}"
          description: "{{ $labels.class }} is leaking{{ with $labels.holder }} behind {{ . }}{{ end }}."

      - alert: HeaptapHeapNearlyFull
        expr: heaptap_heap_live_bytes / heaptap_heap_max_bytes > 0.9 and heaptap_jvm_running == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Live objects fill {{ $value | humanizePercentage }} of the heap of {{ $labels.jvm }}"
          description: "No collection can free this memory. Raise -Xmx, or see the live report for what holds it."

      # The agent asks only G1 and ZGC for a cycle. Under the others, hours without a full collection are healthy.
      - alert: HeaptapSnapshotsStale
        expr: >-
          heaptap_snapshot_age_seconds > 2 * 3600
          and heaptap_jvm_running == 1
          and ignoring (pid, host, main, version, collector, agent) heaptap_jvm_info{collector=~"G1|ZGC"}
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
