# Alert rules for Prometheus: list this file under rule_files.
groups:
  - name: cdc_bridge
    rules:
      - alert: CdcBridgeFailed
        expr: cdc_bridge_state_active{state="failed"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Stream {{ $labels.stream }} has failed. See last_error and hint in cdc_bridge.stream_status.

      - alert: CdcBridgeStalled
        expr: cdc_bridge_stream_stalled_seconds > 120
        labels:
          severity: critical
        annotations:
          summary: Stream {{ $labels.stream }} makes no progress. See waiting_on in cdc_bridge.stream_status.

      - alert: CdcBridgeNotRunning
        expr: sum without (state) (cdc_bridge_state_active{state=~"starting|retrying"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Stream {{ $labels.stream }} cannot get going. See last_error in cdc_bridge.stream_status.

      - alert: CdcBridgeLagging
        expr: cdc_bridge_stream_lag_seconds > 300 unless ignoring (state) cdc_bridge_state_active{state=~"stopped|failed|standby"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Stream {{ $labels.stream }} is more than five minutes behind.

      - alert: CdcBridgeRetainsWal
        expr: cdc_bridge_stream_retained_wal_bytes / cdc_bridge_stream_retained_wal_limit_bytes > 0.5
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Stream {{ $labels.stream }} retains over half of max_retained_wal, at which it gives up its slot.

      - alert: CdcBridgeRejectsRows
        expr: increase(cdc_bridge_stream_rejected_rows_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Stream {{ $labels.stream }} skipped or changed rows. See cdc_bridge.rejected_rows.

      - alert: CdcBridgeUndelivered
        expr: cdc_bridge_subscription_lag_seconds > 900
        labels:
          severity: warning
        annotations:
          summary: Subscription {{ $labels.subscription }} has not had its events for 15 minutes. See cdc_bridge.subscription_status.

      - alert: CdcBridgeUnwatched
        expr: absent(cdc_bridge_state_active)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No stream reports metrics. Check the exporter, its role and its database.
