# The origin of a site that a CDN serves. docs/guides/behind-a-cdn.md explains this file.

listeners:
  origin:
    listen: 0.0.0.0:8080
    # Replace these with the networks that the CDN publishes. Only they may name the client.
    trusted_proxies: [192.0.2.0/24, "2001:db8::/32"]
    timeouts:
      idle: 10m                    # longer than the CDN keeps an idle connection
    response_headers:
      remove: [Server, X-Powered-By]
    # The first match wins. The listener has no pool of its own, so any other host gets 404.
    routes:
      - host: www.example.com
        path_prefix: /static/
        pool: static
        request_headers: {remove: [Cookie]}
        response_headers: {remove: [Set-Cookie]}
      - host: www.example.com
        pool: app

pools:
  app:
    key: [cookie:sid, client_ip]   # the visitor's address, not the CDN's
    backends:
      - {name: app1, address: 10.0.0.1:8080}
      - {name: app2, address: 10.0.0.2:8080}
  static:
    key: path                      # no cookie, so no pin, and responses stay cacheable
    backends:
      - {name: static1, address: 10.0.1.1:8080}
      - {name: static2, address: 10.0.1.2:8080}
