# Run with: promtool test rules alerts_test.yml
rule_files:
  - alerts.yml

tests:
  - name: a healthy stream raises nothing
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="streaming"}
        values: 1x20
      - series: cdc_bridge_state_active{stream="s", state="failed"}
        values: 0x20
      - series: cdc_bridge_state_active{stream="s", state="retrying"}
        values: 0x20
      - series: cdc_bridge_stream_lag_seconds{stream="s"}
        values: 2x20
      - series: cdc_bridge_stream_stalled_seconds{stream="s"}
        values: 0x20
      - series: cdc_bridge_stream_retained_wal_bytes{stream="s"}
        values: 10x20
      - series: cdc_bridge_stream_retained_wal_limit_bytes{stream="s"}
        values: 100x20
      - series: cdc_bridge_stream_rejected_rows_total{stream="s"}
        values: 7x20
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: a failed stream raises one alert, although it lags too
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="failed"}
        values: 0 0 1x18
      - series: cdc_bridge_stream_lag_seconds{stream="s"}
        values: 0+60x20
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="CdcBridgeFailed", stream="s"}'
            value: 1

  - name: a stall, and the recovery from it
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="streaming"}
        values: 1x20
      - series: cdc_bridge_stream_stalled_seconds{stream="s"}
        values: 0 60 120 180 0
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - labels: '{alertname="CdcBridgeStalled", stream="s"}'
            value: 1
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []

  - name: restarts in a loop
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="starting"}
        values: 1 0 1 0 1 0 1
      - series: cdc_bridge_state_active{stream="s", state="retrying"}
        values: 0 1 0 1 0 1 0
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="CdcBridgeNotRunning", stream="s"}'
            value: 1

  - name: lasting lag
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="streaming"}
        values: 1x20
      - series: cdc_bridge_state_active{stream="s", state="stopped"}
        values: 0x20
      - series: cdc_bridge_stream_lag_seconds{stream="s"}
        values: 400x20
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="CdcBridgeLagging", stream="s"}'
            value: 1

  - name: a stopped stream may lag, but not fill the disk
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="stopped"}
        values: 1x20
      - series: cdc_bridge_stream_lag_seconds{stream="s"}
        values: 400x20
      - series: cdc_bridge_stream_retained_wal_bytes{stream="s"}
        values: 0+5x20
      - series: cdc_bridge_stream_retained_wal_limit_bytes{stream="s"}
        values: 100x20
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 13m
        exp_samples:
          - labels: '{alertname="CdcBridgeRetainsWal", stream="s"}'
            value: 1

  - name: rejected rows
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="streaming"}
        values: 1x20
      - series: cdc_bridge_stream_rejected_rows_total{stream="s"}
        values: 0 0 3x18
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - labels: '{alertname="CdcBridgeRejectsRows", stream="s"}'
            value: 1
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: metrics that vanish
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="streaming"}
        values: 1 1 stale
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - labels: '{alertname="CdcBridgeUnwatched"}'
            value: 1

  - name: a subscriber that takes no events
    interval: 1m
    input_series:
      - series: cdc_bridge_state_active{stream="s", state="streaming"}
        values: 1x20
      - series: cdc_bridge_subscription_lag_seconds{subscription="oncall"}
        values: 0+60x20
    promql_expr_test:
      - expr: count by (alertname, subscription) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname, subscription) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="CdcBridgeUndelivered", subscription="oncall"}'
            value: 1
