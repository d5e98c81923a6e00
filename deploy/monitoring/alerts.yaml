# Prometheus alert rules. They expect the scrape job to be named kiln.
groups:
  - name: kiln
    rules:
      - alert: KilnDown
        expr: up{job="kiln"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Its log says why it ended."
      - alert: KilnNotServing
        expr: kiln_serving == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} runs, but has not become ready."
      - alert: KilnRestarting
        expr: resets(kiln_jobs_completed_total[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Look for a lost device in its log."
      - alert: KilnJobsFailing
        expr: >
          rate(kiln_jobs_failed_total[5m])
            > 0.05 * (rate(kiln_jobs_failed_total[5m]) + rate(kiln_jobs_completed_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the jobs on {{ $labels.instance }} fail."
      - alert: KilnQueueSlow
        expr: histogram_quantile(0.99, rate(kiln_phase_seconds_bucket{phase="queue"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs on {{ $labels.instance }} wait over a second for a device."
      - alert: KilnDeviceMemoryFull
        expr: kiln_buffer_bytes > 0.85 * sum without (device, name) (kiln_device_capacity_bytes)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Sessions hold over 85% of the device memory of {{ $labels.instance }}."
      - alert: KilnAlwaysCompiling
        expr: rate(kiln_phase_seconds_sum{phase="compile"}[15m]) > 0.5
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} compiles half of the time. Its cache may be too small."
      - alert: KilnDescriptorsLow
        expr: process_open_fds{job="kiln"} > 0.8 * process_max_fds{job="kiln"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used over 80% of its file descriptors."
