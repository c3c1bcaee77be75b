"""The status page, in a real browser."""

import re

import pytest

from harness.browser import Browser
from harness.cluster import QUICK_CHECKS, Cluster, keys_of, placement
from harness.config import addresses, make_config, make_listener, make_pool
from harness.load import Load
from harness.wait import wait_until

MARKUP = ["<img src=x onerror=alert(1)>", "</script><b>bold</b>", "a b?c#d%41&amp;", "__proto__", "Zürich 東京",
          "W" * 120]


@pytest.fixture(scope="module")
def browser():
    started = Browser()
    yield started
    started.close()


@pytest.fixture
def visit(browser, cleanup):
    """visit(proxy) gives the browser, once it has drawn that proxy's ring."""
    def open_page(proxy):
        cleanup.callback(browser.reset)
        browser.emulate()
        browser.driver.get(f"http://{proxy.admin_address}/")
        browser.wait_for_texts(".arcs title", bool)
        return browser

    return open_page


def column(page, selector):
    """For each backend in the list, that part of its row."""
    texts = page.texts(f"tbody .name, tbody {selector}")
    return dict(zip(texts[::2], texts[1::2]))


def number(text):
    return float(re.search(r"[\d.]+", text)[0])


def sample_keys(page):
    return {name: int(number(keys)) for name, keys in (text.rsplit(": ", 1) for text in page.texts(".arcs title"))}


def assert_fits(page, width):
    page.emulate(width=width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_it_follows_traffic_and_a_failure_and_asks_nobody_else(ringway, http_backend, visit):
    cluster = Cluster(ringway, http_backend, health=QUICK_CHECKS)
    proxy = cluster.proxy
    hot_key = keys_of("c", placement(proxy))[0]
    page = visit(proxy)
    shares = proxy.metrics().by("backend", "ringway_backend_keyspace_ratio")
    assert column(page, ".share") == {name: f"{share:.1%}" for name, share in shares.items()}
    assert page.texts(".labels text") == ["a", "b", "c"]
    before = sample_keys(page)
    assert sum(before.values()) == 720 and page.texts(".moves path") == []

    placement(proxy, [hot_key] * 200)
    page.wait_for_texts("tbody .name, .state, .load",
                        ["c", "◆ hot", "100.0%", "a", "● up", "0.0%", "b", "● up", "0.0%"])

    cluster["b"].health_status = 503
    page.wait_for_texts(".labels text", ["a", "c"])
    page.wait_for_texts("ol li", lambda texts: texts and re.search("health.*b is down.*% moved", texts[0]))
    assert page.texts(".name")[0] == "b" and page.texts(".state")[0] == "✕ down" and "503" in page.texts(".cause")[0]
    assert number(page.texts(".moved")[0]) == pytest.approx(100 * shares["b"], abs=0.5)
    assert f"the {before['b']} that moved" in page.texts("figcaption")[0] and len(page.texts(".moves path")) == 2
    [(labels, _)] = proxy.metrics().series("ringway_ring_info")
    assert page.texts("dd") == [labels["fingerprint"], labels["live_fingerprint"]]

    origins = {url.split("/")[2] for url in page.requests() if not url.startswith("data:")}
    assert origins == {str(proxy.admin_address)}
    assert page.console() == []


def test_it_shows_drains_ramps_and_work_in_flight(ringway, http_backend, visit):
    cluster = Cluster(ringway, http_backend, slow_start="1h")
    proxy = cluster.proxy
    key = keys_of("a", placement(proxy))[0]
    cluster["a"].hold()
    proxy.connect().send_request(key)
    proxy.wait_for_metric("ringway_backend_active", 1)
    cluster.reload("abcd")
    assert proxy.command("drain", "app/a").returncode == proxy.command("disable", "app/b").returncode == 0
    page = visit(proxy)
    page.wait_for_texts(".state", ["■ disabled", "▼ draining", "▲ ramping", "● up"])
    causes = column(page, ".cause")
    assert "set by command" in causes["a"] and "waits for 1 in flight" in causes["a"] and "of the way" in causes["d"]
    assert column(page, ".active") == {"a": "1", "b": "0", "c": "0", "d": "0"}
    cluster["a"].release()


def test_it_tells_of_a_refused_reload_and_of_a_proxy_that_is_gone_until_it_is_back(ringway, new_address, visit):
    proxy = ringway(make_config([new_address()]))
    page = visit(proxy)
    proxy.write_file("pools: [")
    assert proxy.command("reload").returncode != 0
    page.wait_for_texts("#notice", lambda texts: "reload was refused" in texts[0])
    proxy.close()
    page.wait_for_texts("#notice", lambda texts: "Cannot reach Ringway" in texts[0])
    assert page.find("#notice").is_displayed() and len(page.texts(".name")) == 1
    proxy.write_config()
    proxy.start()
    wait_until(lambda: not page.find("#notice").is_displayed(), "the notice to go")


def test_names_stay_text_and_only_the_pages_own_script_runs(ringway, new_address, visit):
    backends = [{"name": name, "address": new_address()} for name in MARKUP]
    pool = make_pool(backends[1:])
    proxy = ringway({"listeners": {MARKUP[0]: make_listener(MARKUP[2])}, "pools": {MARKUP[2]: pool}})
    pool["backends"] = backends
    proxy.reload()
    page = visit(proxy)
    assert sorted(page.texts(".name")) == sorted(sample_keys(page)) == sorted(MARKUP)
    assert page.texts("h2") == [MARKUP[2]] and page.texts("#listeners bdi") == [MARKUP[0]]
    page.wait_for_texts(".what", lambda texts: any(MARKUP[0] in text for text in texts))
    assert page.texts("img, main script, main b:not(.why)") == []
    assert_fits(page, 360)
    assert page.console() == []

    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "frame-ancestors 'none'" in proxy.admin("/").get("Content-Security-Policy")


def test_a_thousand_backends_are_a_short_list_that_keeps_focus_and_scroll(ringway, http_backend, visit):
    address = http_backend().address
    backends = [{"name": f"node{index:03}", "address": address} for index in range(1000)]
    backends[900]["state"] = "disabled"
    proxy = ringway(make_config(backends, key="path", ring={"vnodes": 16}))
    page = visit(proxy)
    names = page.texts(".name")
    assert len(names) == 20 and names[0] == "node900" and "20 of 1,000" in page.texts(".rest")[0]
    assert page.texts(".verdict span") == ["■ 1 disabled", "● 999 up"]

    page.find("input").send_keys("NODE77")
    assert page.texts(".name") == [f"node77{digit}" for digit in range(10)]
    page.emulate(height=400)
    page.evaluate("scrollTo(0, 150)")
    with Load(proxy, clients=1, pause=0.02):
        page.wait_for_texts(".headline", lambda texts: number(texts[0]) > 0)
    assert page.evaluate("[document.activeElement.value, scrollY]") == ["NODE77", 150]
    for width in (360, 700, 1130):
        assert_fits(page, width)
    assert page.console() == []


@pytest.mark.capped
def test_hot_is_over_twice_the_share_by_more_than_twenty(ringway, http_backend, visit):
    proxy = Cluster(ringway, http_backend).proxy
    owners = placement(proxy)
    hot, other = keys_of("c", owners)[0], keys_of("a", owners)[0]
    share = proxy.metrics().by("backend", "ringway_backend_keyspace_ratio")["c"]
    most = int((2 * share + 20) / (1 - 2 * share))  # with one request elsewhere, by which the load tells the count
    page = visit(proxy)
    for keys, served, state in (([hot] * most + [other], most, "● up"), ([hot], most + 1, "◆ hot")):
        placement(proxy, keys)
        row = ["c", state, f"{served / (served + 1):.1%}"]
        page.wait_for_texts("tbody .name, .state, .load", lambda texts: row in (texts[:3], texts[3:6], texts[6:]))


@pytest.mark.capped
@pytest.mark.parametrize("count, rest", [(20, ""), (21, "Showing 20 of 21")])
def test_the_list_holds_twenty_backends(ringway, visit, count, rest):
    page = visit(ringway(make_config(addresses(count))))
    assert len(page.texts(".name")) == 20 and page.texts(".rest")[0].partition(",")[0] == rest


@pytest.mark.capped
@pytest.mark.parametrize("count, unfolded", [(4, 4), (5, 0)])
def test_up_to_four_pools_start_unfolded(ringway, browser, cleanup, count, unfolded):
    config = make_config(["127.0.0.1:1"])
    config["pools"] |= {f"pool{number}": make_pool(["127.0.0.1:1"]) for number in range(1, count)}
    proxy = ringway(config)
    cleanup.callback(browser.reset)
    browser.driver.get(f"http://{proxy.admin_address}/")
    browser.wait_for_texts(".pool h2", lambda names: len(names) == count)
    assert len(browser.texts(".pool[open]")) == unfolded


@pytest.mark.capped
def test_a_change_names_six_backends_and_counts_all_the_others(ringway, visit):
    proxy = ringway(make_config(["127.0.0.1:1"]))
    backends = proxy.config["pools"]["app"]["backends"]
    for count in (6, 7, 30):
        backends += [f"127.0.0.1:{len(backends) + port + 1}" for port in range(count)]
        proxy.reload()
    assert [(text.count("added"), text.partition(" and ")[2]) for text in visit(proxy).texts(".what")[:3]] == [
        (6, "24 more"), (6, "1 more"), (6, "")]


def test_it_follows_the_colour_scheme(ringway, new_address, visit):
    page = visit(ringway(make_config([new_address()])))

    def brightness(scheme, part):
        page.emulate(scheme=scheme)
        return number(page.evaluate(f"getComputedStyle(document.body).{part}"))

    assert brightness("light", "backgroundColor") > 200 > 50 > brightness("light", "color")
    assert brightness("dark", "color") > 200 > 50 > brightness("dark", "backgroundColor")
