# A web application that keeps its sessions in memory. docs/guides/sticky-sessions.md explains this file.

listeners:
  web:
    listen: 0.0.0.0:8080
    pool: app

pools:
  app:
    key: [cookie:sid, client_ip]   # replace sid with the name of the application's session cookie
    pin:
      when: issued                 # the default: pin a visitor when a response sets sid
      # secret_file: pin.secret    # makes pins unguessable; the same file on every replica
    health: {type: http, path: /healthz}
    backends:
      # A pin follows the name, so a backend's address may change.
      - {name: app1, address: 10.0.0.1:8080}
      - {name: app2, address: 10.0.0.2:8080}
      - {name: app3, address: 10.0.0.3:8080}
