# A pool part-way through a deploy. docs/guides/rolling-deploy.md explains this file.

listeners:
  web:
    listen: 0.0.0.0:8080
    pool: app

pools:
  app:
    key: [cookie:sid, client_ip]   # sessions are pinned when a response sets sid
    drain:
      quiet: 5m                    # a drain is complete when no pinned request has come for this long
      deadline: 1h                 # sessions and connections that are still there then must move
    slow_start: 30s                # a backend that comes back receives its keys over this time
    health: {type: http, path: /healthz}
    backends:
      - {name: app1, address: 10.0.0.1:8080, state: drain}   # the one to be replaced next
      - {name: app2, address: 10.0.0.2:8080}
      - {name: app3, address: 10.0.0.3:8080}

admin:
  listen: 127.0.0.1:9901           # the deploy script reads ringway_backend_drained here
