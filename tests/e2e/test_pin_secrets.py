"""The secret that makes pins unguessable, and its rotation."""

import pytest

from harness.sessions import PIN, Site, logged_out, pin_of, setting

OLD = "4f1c9a7be2d3406f8a5b1c7d9e0f2a3b4c5d6e7f8091a2b3c4d5e6f708192a3b"
NEW = "d81e6b2a90c7453f1e8d7c6b5a49382716f5e4d3c2b1a0998877665544332211"
SIGNED = {"pin": {"secret_file": "pin.secret"}, "start": False}


def write_secrets(site, *lines, end="\n"):
    path = site.proxy.directory / "pin.secret"
    path.touch(0o600)
    path.write_bytes("".join(line + end for line in lines).encode())


def start(site, *lines, **options):
    write_secrets(site, *lines, **options)
    site.proxy.start()
    return site


def rotate(site, *lines):
    """Only the secret file changes."""
    write_secrets(site, *lines)
    result = site.proxy.command("reload")
    assert result.returncode == 0, result.stderr


@pytest.fixture
def make_site(ringway, http_backend):
    return lambda *lines: start(Site(ringway, http_backend, **SIGNED), *lines)


def test_anyone_who_knows_a_backends_name_can_make_its_pin_unless_there_is_a_secret(ringway, http_backend, make_site):
    stranger = Site(ringway, http_backend, "c")
    made = [{"sid": sid, PIN: pin_of(stranger.fetch("/", *setting(f"sid={sid}"))).value} for sid in range(20)]

    plain = Site(ringway, http_backend)
    assert {plain.with_cookies(cookies).backend for cookies in made} == {"c"}

    signed = make_site(OLD)
    assert [signed.with_cookies(cookies).backend for cookies in made] == [signed.owner(sid) for sid in range(20)]
    assert signed.pins("invalid") == 20


def test_replicas_need_the_same_secret(ringway, make_site):
    site = make_site(OLD)
    cookies = site.stray().cookies
    assert start(site.replica(ringway, **SIGNED), OLD).with_cookies(cookies).status == 200
    assert start(site.replica(ringway, **SIGNED), NEW).with_cookies(cookies).status == 401
    assert site.replica(ringway).with_cookies(cookies).status == 401


@pytest.mark.parametrize("old", [OLD, "none"], ids=["from a secret", "from none"])
def test_replacing_a_secret_loses_sessions_and_rotating_it_loses_none(make_site, old):
    site = make_site(old)
    visitors = site.log_in(20)
    rotate(site, NEW)
    assert len(logged_out(visitors)) > 10

    rotate(site, old)
    visitors = site.log_in(20)
    for lines in ([old, NEW], [NEW, old], [NEW]):
        rotate(site, *lines)
        assert logged_out(visitors) == []


def test_the_first_line_signs(make_site):
    site = make_site(NEW, OLD)
    cookies = site.stray().cookies
    rotate(site, NEW)
    assert site.with_cookies(cookies).status == 200
    rotate(site, OLD)
    assert site.with_cookies(cookies).status == 401


def test_a_pin_under_an_older_secret_is_issued_again_once_in_the_same_scope(make_site):
    site = make_site(OLD)
    visitor = site.stray("Domain=example.test; Secure; Expires=Wed, 21 Oct 2065 07:28:00 GMT", "/shop/login")
    before = visitor.cookies[PIN]
    rotate(site, NEW, OLD)

    response = visitor.get("/shop/cart/item")
    pin = pin_of(response)
    assert response.status == 200 and response.has_token("Cache-Control", "private")
    assert visitor.cookies[PIN] == pin.value != before
    assert int(pin.attributes.pop("max-age")) > 0
    assert pin.attributes == {"domain": "example.test", "path": "/shop", "secure": "",
                              "expires": "Wed, 21 Oct 2065 07:28:00 GMT"}
    assert pin_of(visitor.get("/shop")) is None
    assert (site.pins("moved"), site.pins("invalid")) == (0, 0)


def test_the_line_none_accepts_pins_from_before_there_was_a_file(ringway, http_backend):
    site = Site(ringway, http_backend)
    visitors = site.log_in(20)
    write_secrets(site, NEW, "none")
    site.pool["pin"] = SIGNED["pin"]
    site.reload()
    assert logged_out(visitors) == []
    rotate(site, NEW)
    assert logged_out(visitors) == []


def test_a_retry_during_a_rotation_does_not_move_the_pin(make_site):
    site = make_site(OLD)
    visitor = site.stray()
    rotate(site, NEW, OLD)
    site[visitor.home].kill()
    assert visitor.get().backend not in (None, visitor.home)
    site[visitor.home].start()
    assert visitor.is_logged_in()


def test_line_ends_are_no_part_of_a_secret(make_site):
    site = make_site(OLD)
    visitor = site.stray()
    for end in ("", "\r\n", "\n\n"):
        write_secrets(site, OLD, end=end)
        site.reload()
        response = visitor.get()
        assert (response.status, pin_of(response)) == (200, None), repr(end)


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("\n")],
                         ids=["missing", "empty"])
def test_a_bad_secret_file_is_refused_and_the_running_secret_stays(make_site, spoil):
    site = make_site(OLD)
    visitor = site.stray()
    spoil(site.proxy.directory / "pin.secret")
    for command in ("check", "reload"):
        result = site.proxy.command(command)
        assert result.returncode == 1 and "secret_file" in result.stderr
    assert visitor.is_logged_in()


def test_a_secret_is_never_shown(make_site):
    site = make_site(OLD)
    cookies = site.stray().cookies
    write_secrets(site, NEW, OLD)
    reload, check = site.proxy.command("reload"), site.proxy.command("check", "--json")
    assert (reload.returncode, check.returncode) == (0, 0)
    shown = [reload.stdout, reload.stderr, check.stdout, check.stderr, site.proxy.log, site.proxy.metrics().text]
    assert [text for text in (*shown, cookies[PIN]) if OLD[:16] in text or NEW[:16] in text] == []
