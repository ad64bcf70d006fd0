# Prometheus rules. They assume a scrape job called tollboard.
groups:
  - name: tollboard
    rules:
      - alert: TollboardDown
        expr: up{job="tollboard"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not respond, or rejects the scrape's token."
      - alert: TollboardStoreUnhealthy
        expr: tollboard_store_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a problem with its store. /readyz describes it."
      - alert: TollboardStoreLostData
        expr: increase(tollboard_store_data_losses_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} lost its data. Blocked keys are allowed until their overrides are restored."
      - alert: TollboardErrors
        expr: |
          sum by (instance) (rate(tollboard_http_request_duration_seconds_count{code=~"5.."}[5m]))
            / sum by (instance) (rate(tollboard_http_request_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."
      - alert: TollboardMemoryNearlyFull
        expr: sum without (area) (tollboard_memory_used_bytes) / (tollboard_memory_max_bytes > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will soon reject writes. Raise --max-memory."
      - alert: TollboardLimiterMemoryNearlyFull
        expr: tollboard_memory_used_bytes{area="limits"} / ignoring (area) (tollboard_memory_max_bytes > 0) > 0.3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will soon count new keys approximately: one policy may fill 3/8 of --max-memory."
      - alert: TollboardLimiterOverflow
        expr: tollboard_limit_overflow == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} counts some keys of {{ $labels.policy }} in the overflow table. Stop the flood of keys, or raise --max-memory."
      - alert: TollboardSlowDisk
        expr: histogram_quantile(0.99, rate(tollboard_fsync_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Writes on {{ $labels.instance }} wait {{ $value | humanizeDuration }} for the disk."
      - alert: TollboardSnapshotsFailing
        expr: increase(tollboard_snapshots_total{outcome="failed"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write snapshots, so its log keeps growing."
      - alert: TollboardConfigRefused
        expr: tollboard_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} rejected a reload and keeps its previous rules; a restart may fail. Its log gives the line number."
      - alert: TollboardScriptsStopped
        expr: sum without (cause) (increase(tollboard_script_stops_total[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: "Scripts on {{ $labels.instance }} exceeded a resource limit and were rolled back."
