# For promtool: each alert fires on its fault, and none on a healthy daemon.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="kiln", instance="well"}', values: 1x90}
      - {series: 'kiln_serving{instance="well"}', values: 1x90}
      - {series: 'kiln_jobs_completed_total{instance="well"}', values: 0+1000x90}
      - {series: 'kiln_jobs_failed_total{instance="well"}', values: 0+1x90}
      - {series: 'kiln_buffer_bytes{instance="well"}', values: 90x90}
      - {series: 'kiln_device_capacity_bytes{instance="well", device="0"}', values: 100x90}
      - {series: 'kiln_device_capacity_bytes{instance="well", device="1"}', values: 100x90}
      - {series: 'up{job="kiln", instance="ill"}', values: 0x90}
      - {series: 'kiln_serving{instance="ill"}', values: 0x90}
      - {series: 'kiln_jobs_completed_total{instance="ill"}', values: 0+9x60 0+9x3 0+9x3 0+9x30}
      - {series: 'kiln_jobs_failed_total{instance="ill"}', values: 0+5x90}
      - {series: 'kiln_phase_seconds_bucket{instance="ill", phase="queue", le="1"}', values: 0x90}
      - {series: 'kiln_phase_seconds_bucket{instance="ill", phase="queue", le="3"}', values: 0+9x90}
      - series: 'kiln_phase_seconds_bucket{instance="ill", phase="queue", le="+Inf"}'
        values: 0+9x90
      - {series: 'kiln_phase_seconds_sum{instance="ill", phase="compile"}', values: 0+50x90}
      - {series: 'kiln_buffer_bytes{instance="ill"}', values: 90x90}
      - {series: 'kiln_device_capacity_bytes{instance="ill", device="0"}', values: 100x90}
      - {series: 'process_open_fds{job="kiln", instance="ill"}', values: 900x90}
      - {series: 'process_max_fds{job="kiln", instance="ill"}', values: 1024x90}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples:
          - {labels: '{instance="ill"}', value: 8}
