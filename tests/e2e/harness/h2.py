"""Either end of an HTTP/2 connection, frame by frame. It checks nothing that it sends, so it can send bad frames."""

import struct
from dataclasses import dataclass, field

import hpack

from harness.backends import _Server
from harness.messages import HOST

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = range(10)
END_STREAM, ACK, END_HEADERS = 1, 1, 4
NO_ERROR, PROTOCOL_ERROR, INTERNAL_ERROR, FLOW_CONTROL_ERROR, REFUSED_STREAM, CANCEL = 0, 1, 2, 3, 7, 8
MAX_CONCURRENT_STREAMS, INITIAL_WINDOW_SIZE, ENABLE_CONNECT_PROTOCOL = 3, 4, 8
LARGEST_ID = 2**31 - 1
FRAME_BYTES = 16384
FIRST_WINDOW = 65535


def frame(kind, flags=0, stream=0, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def number(value):
    return struct.pack(">I", value)


def request(path="/", *fields, method="GET", authority=HOST):
    """A request's fields, which like `fields` are pairs."""
    return [(":method", method), (":scheme", "http"), (":authority", authority), (":path", path), *fields]


@dataclass
class Stream:
    """What has come on a stream. While `reading` is false, its window is not opened again."""

    connection: "Connection"
    id: int
    window: int
    fields: list | None = None
    interim: list = field(default_factory=list)
    trailers: list = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray, repr=False)
    ended: bool = False
    error: int | None = None
    reading: bool = True

    def all(self, name):
        return [value for other, value in self.fields if other == name]

    def get(self, name):
        return dict(self.fields).get(name)

    @property
    def status(self):
        return int(self.get(":status"))

    @property
    def backend(self):
        return self.get("x-backend")

    def send_fields(self, fields, end=False):
        self.connection.send(self.connection.field_frames(self.id, fields, end))

    def send_some(self, data):
        """Sends as much as the windows allow, and returns the rest."""
        rest = memoryview(data)
        while (size := min(len(rest), FRAME_BYTES, self.window, self.connection.window)) > 0:
            self.connection.send(frame(DATA, 0, self.id, rest[:size]))
            self.window -= size
            self.connection.window -= size
            rest = rest[size:]
        return rest

    def send(self, data):
        while data := self.send_some(data):
            self.connection.step()

    def end(self, body=b"", trailers=()):
        self.send(body)
        if trailers:
            self.send_fields(trailers, end=True)
        else:
            self.connection.send(frame(DATA, END_STREAM, self.id))

    def respond(self, status=200, *fields, body=b"", trailers=()):
        self.send_fields([(":status", str(status)), *fields], end=not (body or trailers))
        if body or trailers:
            self.end(body, trailers)

    def reset(self, error=CANCEL):
        self.connection.send(frame(RST_STREAM, 0, self.id, number(error)))

    def resume(self):
        self.reading = True
        self.connection.send(frame(WINDOW_UPDATE, 0, self.id, number(FIRST_WINDOW)))

    def wait(self):
        """Waits for the whole message, which must come."""
        self.connection.until(lambda: self.ended or self.error is not None)
        assert self.ended, f"reset with {self.error}"
        return self

    def wait_for_reset(self):
        self.connection.until(lambda: self.error is not None)
        return self.error


class Connection:
    """Reads only inside a call that waits. `goaways` holds (last id, error), and `settings` the other end's."""

    def __init__(self, peer, is_client=True, settings=()):
        self.peer = peer
        self.send = peer.send
        self.streams = {}
        self.settings = {}
        self.goaways = []
        self.window = FIRST_WINDOW
        self.answers_pings = True
        self._pongs = 0
        self._next_id = 1
        self._unaccepted = []
        self._encoder, self._decoder = hpack.Encoder(), hpack.Decoder(max_header_list_size=1 << 20)
        ours = frame(SETTINGS, payload=b"".join(struct.pack(">HI", *setting) for setting in settings))
        self.send(PREFACE * is_client + ours)
        assert is_client or peer.read(len(PREFACE)) == PREFACE

    def field_frames(self, stream, fields, end):
        block = self._encoder.encode(fields, huffman=False)
        starts = range(0, len(block), FRAME_BYTES)
        return b"".join(
            frame(CONTINUATION if at else HEADERS, END_STREAM * (end and not at) | END_HEADERS * (at == starts[-1]),
                  stream, block[at:at + FRAME_BYTES]) for at in starts)

    def new_stream(self):
        self._next_id += 2
        return self._add(self._next_id - 2)

    def open(self, fields, end=True):
        stream = self.new_stream()
        stream.send_fields(fields, end)
        return stream

    def get(self, path="/", *fields, **options):
        return self.open(request(path, *fields, **options))

    def post(self, path="/", *fields):
        """Sends only the head."""
        return self.open(request(path, *fields, method="POST"), end=False)

    def fetch(self, *args, **options):
        return self.get(*args, **options).wait()

    def accept(self):
        """The next stream that the other end opens, once its head has come."""
        self.until(lambda: self._unaccepted)
        return self._unaccepted.pop(0)

    def go_away(self, last):
        self.send(frame(GOAWAY, payload=number(last) + number(NO_ERROR)))

    def sync(self):
        """Returns once the other end has dealt with all that was sent."""
        before = self._pongs
        self.send(frame(PING, payload=bytes(8)))
        self.until(lambda: self._pongs > before)

    def until(self, condition):
        while not condition():
            self.step()

    def step(self):
        """Reads one frame and acts on it."""
        kind, flags, stream_id, payload = self._read_frame()
        stream = self.streams.get(stream_id)
        if kind == HEADERS:
            self._on_fields(stream_id, flags, payload)
        elif kind == DATA:
            self._on_data(stream, flags, payload)
        elif kind == RST_STREAM and stream.error is None:
            stream.error = int.from_bytes(payload, "big")
        elif kind == WINDOW_UPDATE:
            (stream or self).window += int.from_bytes(payload, "big")
        elif kind == SETTINGS and not flags & ACK:
            self._on_settings(payload)
        elif kind == PING and flags & ACK:
            self._pongs += 1
        elif kind == PING and self.answers_pings:
            self.send(frame(PING, ACK, 0, payload))
        elif kind == GOAWAY:
            self.goaways.append(struct.unpack(">II", payload[:8]))

    def _add(self, stream_id):
        self.streams[stream_id] = Stream(self, stream_id, self.settings.get(INITIAL_WINDOW_SIZE, FIRST_WINDOW))
        return self.streams[stream_id]

    def _read_frame(self):
        header = self.peer.read(9)
        return *struct.unpack(">BBI", header[3:]), self.peer.read(int.from_bytes(header[:3], "big"))

    def _on_fields(self, stream_id, flags, block):
        if stream_id not in self.streams:
            self._unaccepted.append(self._add(stream_id))
        stream = self.streams[stream_id]
        stream.ended = bool(flags & END_STREAM)
        while not flags & END_HEADERS:
            _, flags, _, more = self._read_frame()
            block += more
        fields = [tuple(pair) for pair in self._decoder.decode(block)]
        if stream.fields is not None:
            stream.trailers = fields
        elif dict(fields).get(":status", "").startswith("1"):
            stream.interim.append(fields)
        else:
            stream.fields = fields

    def _on_data(self, stream, flags, payload):
        stream.body += payload
        stream.ended = bool(flags & END_STREAM)
        if payload:
            ids = [0, stream.id] if stream.reading and not stream.ended else [0]
            self.send(b"".join(frame(WINDOW_UPDATE, 0, each, number(len(payload))) for each in ids))

    def _on_settings(self, payload):
        before = self.settings.get(INITIAL_WINDOW_SIZE, FIRST_WINDOW)
        self.settings.update(struct.iter_unpack(">HI", payload))
        for stream in self.streams.values():
            stream.window += self.settings.get(INITIAL_WINDOW_SIZE, FIRST_WINDOW) - before
        self.send(frame(SETTINGS, ACK))


def connect(proxy, listener="web"):
    """A client with prior knowledge."""
    return Connection(proxy.connect(listener))


def accept(backend, settings=()):
    """The next connection to a ScriptedBackend."""
    return Connection(backend.accept(), is_client=False, settings=settings)


class Http2Backend(_Server):
    """Answers each request in turn with its name in x-backend, and the request's own body and trailers."""

    def __init__(self, name, address):
        self.requests = []
        super().__init__(name, address)

    def _serve(self, peer):
        connection = Connection(peer, is_client=False)
        peer.sock.settimeout(None)
        while True:
            stream = connection.accept()
            connection.until(lambda: stream.ended or stream.error is not None)
            if stream.ended:
                self.requests.append(stream)
                stream.respond(200, ("x-backend", self.name), body=stream.body, trailers=stream.trailers)
