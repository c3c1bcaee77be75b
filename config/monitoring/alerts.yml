# Prometheus alerts for Ringway. After an edit: promtool test rules alerts_test.yml
groups:
  - name: ringway
    rules:
      # Responses a second, or connections where there are none, as in a TCP pool.
      - record: job_pool_backend:ringway_served:rate5m
        expr: |
          sum by (job, pool, backend) (rate(ringway_backend_requests_total[5m])) > 0
          or sum by (job, pool, backend) (rate(ringway_backend_connections_total[5m]))

      - alert: RingwayUnreachable
        expr: up{job=~"ringway.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Ringway at {{ $labels.instance }} does not answer scrapes"

      - alert: RingwayPoolDown
        expr: sum by (job, instance, pool) (ringway_backend_keyspace_ratio) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No backend holds the keys of {{ $labels.pool }} on {{ $labels.instance }}"

      # A backend that was drained or disabled may be stopped.
      - alert: RingwayBackendDown
        expr: |
          count by (job, pool, backend) (
            ringway_backend_up == 0 and ignoring (state) ringway_backend_state{state="active"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pool }}/{{ $labels.backend }} is down on {{ $value }} of the replicas"

      # Against its share of the keys, so that weights are no imbalance. Under 5 a second, chance alone would fire it.
      - alert: RingwayImbalance
        expr: |
          (job_pool_backend:ringway_served:rate5m > 5)
          / on (job, pool) group_left sum by (job, pool) (job_pool_backend:ringway_served:rate5m)
          / (avg by (job, pool, backend) (ringway_backend_keyspace_ratio) > 0)
          > 1.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.pool }}/{{ $labels.backend }} has {{ printf "%.1f" $value }} times its share of the load'

      # Only moves that nobody asked for: a rolling deploy moves every key twice, on purpose.
      - alert: RingwayRemapStorm
        expr: |
          max by (job, pool) (
            sum by (job, instance, pool) (increase(ringway_ring_moved_keyspace_total{cause=~"health|dns"}[10m]))) > 1
        labels: {severity: warning}
        annotations:
          summary: "Health and DNS changes made more moves in 10 minutes than {{ $labels.pool }} has keys"

      - alert: RingwayReplicasDisagree
        expr: count by (job, pool) (count by (job, pool, live_fingerprint) (ringway_ring_info)) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replicas place the keys of {{ $labels.pool }} in {{ $value }} different ways"

      # Closing idle connections loses no work, and one client at its own limit is that limit doing its job.
      - alert: RingwayShedding
        expr: rate(ringway_listener_shed_total{kind="new", limit!="client"}[2m]) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.listener }} on {{ $labels.instance }} refuses connections at the {{ $labels.limit }} limit"

      - alert: RingwayOverloaded
        expr: rate(ringway_pool_errors_total{cause=~"overloaded|resources"}[2m]) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Ringway at {{ $labels.instance }} lacks the memory, descriptors or ports to serve {{ $labels.pool }}"

      - alert: RingwayReloadFailed
        expr: ringway_config_last_reload_successful == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Ringway at {{ $labels.instance }} refused a reload and serves on with its old configuration"

      - alert: RingwayDiscoveryStale
        expr: max by (job, pool, source) (ringway_discovery_stale) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pool }} gets no usable answer for {{ $labels.source }} and keeps the backends it had"
