"""Logged-in visitors, on backends that keep sessions in memory, through all that a deploy does to them."""

from harness.sessions import Site, logged_out


def upheavals(site, visitors, ringway):
    """Brings each about in turn, on top of those before it, and yields its name."""
    yield "login"

    site.reload("abcdef")
    yield "growth from 4 to 6"

    site.reload(b="drain")
    yield "a drain"

    for visitor in visitors:
        visitor.address = site.new_client_address()
    yield "a change of address"

    replica = site.replica(ringway, "fedcba", key=site.pool["key"], pin=site.pool.get("pin", {}), top={"workers": 3})
    replica.reload(b="drain")
    site.proxy.close()
    for visitor in visitors:
        visitor.site = replica
    yield "a move to another replica"


def losses(site, visitors, ringway):
    """For each upheaval, how many of those who had kept their session until then lost it."""
    counts, remaining = {}, visitors
    for upheaval in upheavals(site, visitors, ringway):
        lost = set(logged_out(remaining))
        counts[upheaval] = len(lost)
        remaining = [visitor for visitor in remaining if visitor not in lost]
    return counts


def test_a_ring_alone_loses_sessions_at_login_when_keyed_by_cookie(ringway, http_backend):
    site = Site(ringway, http_backend, pin={"when": "never"})
    lost = losses(site, site.log_in(200), ringway)
    assert lost["login"] > 120 and lost["growth from 4 to 6"] > 0 and lost["a drain"] > 0


def test_a_ring_alone_loses_sessions_to_growth_drain_and_roaming_when_keyed_by_address(ringway, http_backend):
    site = Site(ringway, http_backend, key="client_ip", pin={"when": "never"})
    lost = losses(site, site.log_in(200), ringway)
    assert lost["login"] == 0
    assert min(lost["growth from 4 to 6"], lost["a drain"], lost["a change of address"]) > 20


def test_none_of_1000_sessions_is_lost(ringway, http_backend):
    site = Site(ringway, http_backend)
    visitors = site.log_in(1000)
    assert len({visitor.cookies["sid"] for visitor in visitors}) == 1000
    assert all(sum(visitor.home == name for visitor in visitors) > 200 for name in "abcd")

    assert losses(site, visitors, ringway) == {
        "login": 0, "growth from 4 to 6": 0, "a drain": 0, "a change of address": 0, "a move to another replica": 0}

    # The pool did change: newcomers go to the new backends too, and not to the draining one.
    assert {visitor.home for visitor in visitors[0].site.log_in(60)} == set("acdef")
