"""What end-to-end tests are made of. The fixtures that put these together are in conftest.py.

    wait       wait_until, and how long anything may take
    net        addresses, free ports and sockets
    netns      hosts and a router in network namespaces
    messages   HTTP/1 messages: building their bytes, and the parsed form
    peer       one end of a connection, client's or backend's, with a strict HTTP/1 reader
    scripted   backends that the test body drives step by step
    backends   named HTTP and TCP backends that answer by themselves
    config     configurations as dicts
    metrics    the Prometheus text format, parsed
    proxy      the running binary
    orphans    the processes that upgrades start
    upgrades   the binary that an upgrade finds, and what systemd is told
    cluster    a proxy with several backends, and where it places keys
    load       bounded traffic from threads
    tls        certificates, and TLS clients and backends
    udp        UDP clients and backends
    h2         either end of HTTP/2, frame by frame
    dns        a real dnsmasq
    observe    small checks: a condition that stays, a port that refuses, reloads, tunnels
    prometheus a real Prometheus
    browser    a headless Chromium
    sessions   an application that keeps sessions in memory, and its visitors
    api        the admin API, held to its OpenAPI file
    offline    files for explain and plan
    programs   real clients, and real nginx, HAProxy, nghttpd and twemproxy
    sanitizers reports of ASan, UBSan and TSan
    schemes    pools that use any placement scheme
    resources  memory, CPU time and descriptors: using, capping and shedding
"""
