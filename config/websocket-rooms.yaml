# Chat or game rooms whose members must share a backend. docs/guides/websocket-rooms.md explains this file.

listeners:
  web:
    listen: 0.0.0.0:8080
    pool: rooms
    timeouts:
      tunnel: 10m                  # closes a silent connection; longer than the application's ping interval

pools:
  rooms:
    key: query:room                # ws://example.com/socket?room=lobby; path if the room is in the path
    tunnels:
      rebalance: 50                # each second, close this many connections that are away from their room's owner
      close_when_down: true        # send a lost backend's clients to the room's new owner at once
    health: {type: http, path: /healthz}
    backends:
      - {name: rooms1, address: 10.0.2.1:8080}
      - {name: rooms2, address: 10.0.2.2:8080}
      - {name: rooms3, address: 10.0.2.3:8080}
