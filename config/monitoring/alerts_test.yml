# When each alert fires, and when it stays quiet. Run: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a proxy stops answering, and another job's target is none of ours
    interval: 1m
    input_series:
      - {series: 'up{job="ringway", instance="r1"}', values: 1 0 1 0x5}
      - {series: 'up{job="node", instance="r1"}', values: 0x8}
    alert_rule_test:
      - {eval_time: 1m, alertname: RingwayUnreachable, exp_alerts: []}
      - eval_time: 5m
        alertname: RingwayUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, job: ringway, instance: r1}
            exp_annotations:
              summary: Ringway at r1 does not answer scrapes

  - name: a pool loses one backend, then the other
    interval: 1m
    input_series:
      - {series: 'ringway_backend_keyspace_ratio{pool="app", backend="a", instance="r1"}', values: 0.5 0x9}
      - {series: 'ringway_backend_keyspace_ratio{pool="app", backend="b", instance="r1"}', values: 0.5 1x4 0x4}
    alert_rule_test:
      - {eval_time: 4m, alertname: RingwayPoolDown, exp_alerts: []}
      - eval_time: 8m
        alertname: RingwayPoolDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: r1, pool: app}
            exp_annotations:
              summary: No backend holds the keys of app on r1

  - name: one backend stays down, one blinks, and one was drained before it stopped
    interval: 1m
    input_series:
      - {series: 'ringway_backend_up{pool="app", backend="a"}', values: 1 0x9}
      - {series: 'ringway_backend_up{pool="app", backend="b"}', values: 1 1 1 1 0 0 1x4}
      - {series: 'ringway_backend_up{pool="app", backend="c"}', values: 0x10}
      - {series: 'ringway_backend_state{pool="app", backend="a", state="active"}', values: 1x10}
      - {series: 'ringway_backend_state{pool="app", backend="b", state="active"}', values: 1x10}
      - {series: 'ringway_backend_state{pool="app", backend="c", state="drain"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: RingwayBackendDown, exp_alerts: []}
      - eval_time: 5m
        alertname: RingwayBackendDown
        exp_alerts:
          - exp_labels: {severity: warning, pool: app, backend: a}
            exp_annotations:
              summary: app/a is down on 1 of the replicas

  - name: a hot backend in an HTTP pool and in a TCP pool
    interval: 1m
    input_series:
      - {series: 'ringway_backend_keyspace_ratio{pool="app", backend="a"}', values: 0.5x30}
      - {series: 'ringway_backend_requests_total{pool="app", backend="a"}', values: 0+5400x30}
      - {series: 'ringway_backend_keyspace_ratio{pool="app", backend="b"}', values: 0.5x30}
      - {series: 'ringway_backend_requests_total{pool="app", backend="b"}', values: 0+600x30}
      - {series: 'ringway_backend_keyspace_ratio{pool="db", backend="a"}', values: 0.5x30}
      - {series: 'ringway_backend_connections_total{pool="db", backend="a"}', values: 0+1200x30}
      - {series: 'ringway_backend_keyspace_ratio{pool="db", backend="b"}', values: 0.5x30}
      - {series: 'ringway_backend_connections_total{pool="db", backend="b"}', values: 0+4800x30}
      - {series: 'ringway_backend_requests_total{pool="db", backend="b"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: RingwayImbalance, exp_alerts: []}
      - eval_time: 25m
        alertname: RingwayImbalance
        exp_alerts:
          - exp_labels: {severity: warning, pool: app, backend: a}
            exp_annotations:
              summary: app/a has 1.8 times its share of the load
          - exp_labels: {severity: warning, pool: db, backend: b}
            exp_annotations:
              summary: db/b has 1.6 times its share of the load

  - name: weights, a trickle and the pinned sessions of a draining backend are no imbalance
    interval: 1m
    input_series:
      - {series: 'ringway_backend_keyspace_ratio{pool="weighted", backend="a"}', values: 0.9x30}
      - {series: 'ringway_backend_requests_total{pool="weighted", backend="a"}', values: 0+5400x30}
      - {series: 'ringway_backend_keyspace_ratio{pool="weighted", backend="b"}', values: 0.1x30}
      - {series: 'ringway_backend_requests_total{pool="weighted", backend="b"}', values: 0+600x30}
      - {series: 'ringway_backend_keyspace_ratio{pool="idle", backend="a"}', values: 0.5x30}
      - {series: 'ringway_backend_requests_total{pool="idle", backend="a"}', values: 0+60x30}
      - {series: 'ringway_backend_keyspace_ratio{pool="idle", backend="b"}', values: 0.5x30}
      - {series: 'ringway_backend_requests_total{pool="idle", backend="b"}', values: 0+0x30}
      - {series: 'ringway_backend_keyspace_ratio{pool="draining", backend="a"}', values: 0x30}
      - {series: 'ringway_backend_requests_total{pool="draining", backend="a"}', values: 0+3000x30}
      - {series: 'ringway_backend_keyspace_ratio{pool="draining", backend="b"}', values: 1x30}
      - {series: 'ringway_backend_requests_total{pool="draining", backend="b"}', values: 0+3000x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: RingwayImbalance, exp_alerts: []}

  - name: a flapping backend is a storm; one failure seen by two replicas, or a deploy, is not
    interval: 1m
    input_series:
      - series: 'ringway_ring_moved_keyspace_total{instance="r1", pool="app", cause="health"}'
        values: 0x10 0.25+0.25x9 2.5x20
      - {series: 'ringway_ring_moved_keyspace_total{instance="r1", pool="once", cause="health"}', values: 0x14 0.6x25}
      - {series: 'ringway_ring_moved_keyspace_total{instance="r2", pool="once", cause="health"}', values: 0x14 0.6x25}
      - {series: 'ringway_ring_moved_keyspace_total{instance="r1", pool="deploy", cause="admin"}', values: 0+0.5x40}
    alert_rule_test:
      - {eval_time: 12m, alertname: RingwayRemapStorm, exp_alerts: []}
      - eval_time: 20m
        alertname: RingwayRemapStorm
        exp_alerts:
          - exp_labels: {severity: warning, pool: app}
            exp_annotations:
              summary: Health and DNS changes made more moves in 10 minutes than app has keys
      - {eval_time: 35m, alertname: RingwayRemapStorm, exp_alerts: []}

  - name: replicas differ briefly and then for long, while another fleet may differ
    interval: 1m
    input_series:
      - {series: 'ringway_ring_info{job="ringway", instance="r1", pool="app", live_fingerprint="x"}', values: 1x20}
      - series: 'ringway_ring_info{job="ringway", instance="r2", pool="app", live_fingerprint="y"}'
        values: 1 1 1 stale _x6 1x10
      - series: 'ringway_ring_info{job="ringway", instance="r2", pool="app", live_fingerprint="x"}'
        values: _x3 1x6 stale
      - {series: 'ringway_ring_info{job="ringway-test", instance="r3", pool="app", live_fingerprint="z"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 2m, alertname: RingwayReplicasDisagree, exp_alerts: []}
      - {eval_time: 9m, alertname: RingwayReplicasDisagree, exp_alerts: []}
      - eval_time: 16m
        alertname: RingwayReplicasDisagree
        exp_alerts:
          - exp_labels: {severity: warning, job: ringway, pool: app}
            exp_annotations:
              summary: Replicas place the keys of app in 2 different ways

  - name: idle connections and a greedy client are shed throughout, and later everyone is
    interval: 1m
    input_series:
      - {series: 'ringway_listener_shed_total{listener="web", limit="connections", kind="idle"}', values: 0+9x12}
      - {series: 'ringway_listener_shed_total{listener="web", limit="client", kind="new"}', values: 0+9x12}
      - series: 'ringway_listener_shed_total{instance="r1", listener="web", limit="memory", kind="new"}'
        values: 0x5 9+9x6
      - {series: 'ringway_pool_errors_total{instance="r1", pool="app", cause="overloaded"}', values: 0x5 9+9x6}
      - {series: 'ringway_pool_errors_total{instance="r1", pool="app", cause="no_key"}', values: 0+9x12}
    alert_rule_test:
      - {eval_time: 7m, alertname: RingwayShedding, exp_alerts: []}
      - {eval_time: 7m, alertname: RingwayOverloaded, exp_alerts: []}
      - eval_time: 10m
        alertname: RingwayShedding
        exp_alerts:
          - exp_labels: {severity: warning, instance: r1, listener: web, limit: memory, kind: new}
            exp_annotations:
              summary: web on r1 refuses connections at the memory limit
      - eval_time: 10m
        alertname: RingwayOverloaded
        exp_alerts:
          - exp_labels: {severity: warning, instance: r1, pool: app, cause: overloaded}
            exp_annotations:
              summary: Ringway at r1 lacks the memory, descriptors or ports to serve app

  - name: a reload is refused, and later mended
    interval: 1m
    input_series:
      - {series: 'ringway_config_last_reload_successful{instance="r1"}', values: 1 0x5 1x3}
    alert_rule_test:
      - {eval_time: 2m, alertname: RingwayReloadFailed, exp_alerts: []}
      - eval_time: 5m
        alertname: RingwayReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: r1}
            exp_annotations:
              summary: Ringway at r1 refused a reload and serves on with its old configuration
      - {eval_time: 8m, alertname: RingwayReloadFailed, exp_alerts: []}

  - name: a name fails once, and later for long
    interval: 1m
    input_series:
      - {series: 'ringway_discovery_stale{pool="app", source="app.internal"}', values: 0 1 0 0 1x10}
    alert_rule_test:
      - {eval_time: 6m, alertname: RingwayDiscoveryStale, exp_alerts: []}
      - eval_time: 10m
        alertname: RingwayDiscoveryStale
        exp_alerts:
          - exp_labels: {severity: warning, pool: app, source: app.internal}
            exp_annotations:
              summary: app gets no usable answer for app.internal and keeps the backends it had
