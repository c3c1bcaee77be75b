"""An application that keeps sessions in memory, a site made of it, and visitors with real cookie jars."""

import email.message
import http.cookiejar
import ipaddress
import itertools
import urllib.request
from dataclasses import dataclass
from types import SimpleNamespace

from harness import messages
from harness.cluster import NO_EJECTION, Cluster, wait_for_health
from harness.messages import HOST, WEBSOCKET

PIN = "ringway_app"


@dataclass
class SetCookie:
    name: str
    value: str
    attributes: dict  # by name in lower case; a flag's value is empty

    @classmethod
    def parse(cls, line):
        (name, value), *rest = (part.strip().partition("=")[::2] for part in line.split(";"))
        attributes = {attribute.lower(): text for attribute, text in rest}
        assert len(attributes) == len(rest), f"an attribute is repeated in {line!r}"
        return cls(name, value, attributes)


def pin_of(response, name=PIN):
    """The only pin that a response sets or deletes, or None."""
    lines = [line for line in response.all("Set-Cookie") if line.startswith(f"{name}=")]
    assert len(lines) <= 1, f"{name} is set more than once: {lines}"
    return SetCookie.parse(lines[0]) if lines else None


def answer_with(*lines):
    """Request fields that make the application add these lines to its response."""
    return [f"X-Answer-With: {line}" for line in lines]


def setting(*cookies):
    """Request fields that make the application set these cookies."""
    return answer_with(*(f"Set-Cookie: {cookie}" for cookie in cookies))


class Application:
    """An HttpBackend's handler. It answers 200 within a session that it began, and 401 otherwise.

    A path that ends in /login begins a session, whose cookie `sid` has the attributes in X-Attributes.
    An upgrade is granted.
    """

    def __init__(self, name):
        self._name = name
        self._sessions = set()

    def __call__(self, request):
        fields = [f"X-Backend: {self._name}", *request.all("X-Answer-With")]
        if request.get("Upgrade"):
            return messages.response(101, *WEBSOCKET, *fields, body=None)
        if request.target.partition("?")[0].endswith("/login"):
            cookie = f"sid={self._name}-{len(self._sessions)}"
            self._sessions.add(cookie)
            line = "; ".join([cookie, *filter(None, request.all("X-Attributes"))])
            return messages.response(200, f"Set-Cookie: {line}", *fields)
        cookies = (cookie.strip() for line in request.all("Cookie") for cookie in line.split(";"))
        return messages.response(401 if self._sessions.isdisjoint(cookies) else 200, *fields)


class Visitor:
    """A browser at `address`, which may change, as may the `site` that it talks to."""

    def __init__(self, site):
        self.site = site
        self.address = site.new_client_address()
        self.home = None  # the backend that holds its session
        strict = http.cookiejar.DefaultCookiePolicy.DomainStrictNonDomain
        self.jar = http.cookiejar.CookieJar(http.cookiejar.DefaultCookiePolicy(strict_ns_domain=strict))

    @property
    def cookies(self):
        """All that it holds, whatever their scope."""
        cookies = {cookie.name: cookie.value for cookie in self.jar}
        assert len(cookies) == len(self.jar), f"a name is held in two scopes: {self.jar}"
        return cookies

    def get(self, target="/", *fields, host=HOST):
        # The jar sees https, as if TLS ended in front of the proxy, so that it returns Secure cookies.
        page = urllib.request.Request(f"https://{host}{target}")
        self.jar.add_cookie_header(page)
        cookies = [f"{name}: {value}" for name, value in page.header_items()]
        response = self.site.fetch(target, f"X-Forwarded-For: {self.address}", *cookies, *fields, host=host)
        if lines := response.all("Set-Cookie"):
            head = email.message.Message()
            for line in lines:
                head["Set-Cookie"] = line
            self.jar.extract_cookies(SimpleNamespace(info=lambda: head), page)
        return response

    def log_in(self, attributes="Path=/", target="/login", **options):
        response = self.get(target, f"X-Attributes: {attributes}", **options)
        assert response.status == 200
        self.home = response.backend
        return response

    def is_logged_in(self, *args, **options):
        status = self.get(*args, **options).status
        assert status in (200, 401)
        return status == 200


def logged_out(visitors):
    """Each makes a request. Returns those who find their session gone."""
    return [visitor for visitor in visitors if not visitor.is_logged_in()]


class Site(Cluster):
    """A Cluster that runs the Application, keyed by `sid` and then by the client's address.

    Sessions and addresses are numbered and backends are named, so every run places them alike.
    """

    def __init__(self, ringway, http_backend, names="abcd", **settings):
        def make_backend(name):
            backend = http_backend(name)
            backend.handler = Application(name)
            return backend

        self._names = names
        self._numbers = itertools.count(1)
        self._clients = None
        defaults = {"key": ["cookie:sid", "client_ip"], "passive": NO_EJECTION,
                    "listener": {"trusted_proxies": ["127.0.0.1"]}}
        super().__init__(ringway, make_backend, names, **{**defaults, **settings})

    def replica(self, ringway, names=None, **settings):
        """Another proxy in front of the same backends."""
        replica = Site(ringway, lambda name: SimpleNamespace(name=name, address=self[name].address),
                       names or self._names, **settings)
        replica._numbers = self._numbers
        return replica

    def reload(self, names=None, **states):
        """Reloads with these backends, or the same again. Those not among the keywords are active."""
        self._names = names or self._names
        self.pool["backends"] = [
            {"name": name, "address": self[name].address, "state": states.get(name, "active")} for name in self._names]
        return self.proxy.reload()

    def restart(self):
        self.proxy.close()
        self._clients = None
        self.proxy.start()

    def set_health(self, name, up):
        """Makes a backend pass or fail its HTTP checks, and waits for the proxy to see it. It keeps its sessions."""
        self[name].health_status = 200 if up else 500
        wait_for_health(self.proxy, name, up)

    def fetch(self, *args, **options):
        """One request, on each of a few long connections in turn, so that more than one worker is likely to serve."""
        self._clients = self._clients or [self.proxy.connect() for _ in range(4)]
        client = self._clients.pop(0)
        response = client.fetch(*args, **options)
        spent = response.status == 101 or response.has_token("Connection", "close")
        self._clients.append(self.proxy.connect() if spent else client)
        return response

    def with_cookies(self, cookies, *fields):
        """The response to a request with exactly these cookies."""
        return self.fetch("/", "Cookie: " + "; ".join(f"{name}={value}" for name, value in cookies.items()), *fields)

    def owner(self, sid):
        """Where the ring puts a session, pins aside."""
        return self.with_cookies({"sid": sid}).backend

    def new_client_address(self):
        return ipaddress.ip_address("10.0.0.0") + next(self._numbers)

    def log_in(self, count):
        """This many new visitors, each with a session."""
        visitors = [Visitor(self) for _ in range(count)]
        for visitor in visitors:
            visitor.log_in()
        return visitors

    def stray(self, *args, home=None, **options):
        """A new visitor whose session the ring would put elsewhere than its home. Takes Visitor.log_in's arguments."""
        for _ in range(100):
            visitor = Visitor(self)
            visitor.log_in(*args, **options)
            if home in (None, visitor.home) and self.owner(visitor.cookies["sid"]) != visitor.home:
                return visitor
        raise AssertionError("no visitor strayed")

    def pins(self, event):
        return self.proxy.metrics().total("ringway_pins_total", pool="app", event=event)

    def remapped(self):
        """The count for each reason that has one."""
        return {reason: count for reason, count in self.proxy.metrics().by("reason", "ringway_remapped_total").items()
                if count}
