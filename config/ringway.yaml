# yaml-language-server: $schema=ringway.schema.json
# Ringway's configuration. docs/configuration.md lists every key.
# After an edit, `ringway check` finds mistakes and `ringway reload` applies the file without closing connections.

listeners:
  web:
    listen: 127.0.0.1:8080         # 0.0.0.0:8080 or "[::]:8080" also serves other hosts
    protocol: http                 # or tcp, or udp
    pool: app

pools:
  app:
    key: [cookie:sid, client_ip]   # the first one present chooses the backend
    health: {type: tcp}            # or {type: http, path: /healthz}
    backends:
      # A named backend keeps its keys when its address changes.
      - {name: app1, address: 127.0.0.1:8081}
      - {name: app2, address: 127.0.0.1:8082}

admin:
  listen: 127.0.0.1:9901           # /metrics, /healthz and /ready
