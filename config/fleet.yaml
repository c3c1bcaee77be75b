# One file for every replica of a fleet. docs/guides/fleet.md explains this file.

admin:
  listen: 0.0.0.0:9901             # for /ready and scrapes; keep it off the public network
stop:
  delay: 10s                       # longer than the front takes to notice that /ready fails

listeners:
  web: {listen: "0.0.0.0:8080", protocol: http, pool: app}

pools:
  app:
    key: [cookie:sid, client_ip]
    # pin: {secret_file: pin.secrets}    # the same file on every replica
    backends:
      - {name: app1, address: 10.0.1.1:8080}
      - {name: app2, address: 10.0.1.2:8080}
