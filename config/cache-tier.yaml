# HTTP caches that each hold their own part of a site. docs/guides/cache-tier.md explains this file.

listeners:
  web:
    listen: 0.0.0.0:8080
    pool: cache

pools:
  cache:
    key: host+uri                  # what the caches store objects by; host+path if they ignore the query
    slow_start: 2m                 # a cold cache receives its keys over this time
    spill:                         # the excess of a hot object goes to the key's successors
      factor: 1.25                 # a cache admits this multiple of its share of the work in flight,
      floor: 16                    # and at least this many requests
    capacity:                      # for each cache
      max_active: 1000
      queue: 64
      wait: 1s
    health: {type: http, path: /healthz}
    backends:
      - {name: cache1, address: 10.0.1.1:6081}
      - {name: cache2, address: 10.0.1.2:6081}
      - {name: cache3, address: 10.0.1.3:6081, weight: 2}   # twice the memory, twice the keys
      # Or let DNS list them:
      # - {dns: cache.internal:6081}
