"""The base of a fake that speaks HTTP: routes, refusals and checks of a body."""

import json
import re
from datetime import datetime, timezone
from urllib.parse import unquote

from . import web
from .sandbox import Gone
from .service import Service
from .web import Reply


class Refusal(Exception):
    """Raised by a route. `RestService.error` words it as the vendor would."""

    def __init__(self, status, message, **headers):
        super().__init__(message)
        self.status, self.message, self.headers = status, message, headers


def route(action, method, pattern):
    """Marks a method, which takes the request and then each `{}` of the pattern.

    It gives a `Reply`, or just the body of a 200.
    """

    def mark(function):
        function.routes = [*getattr(function, "routes", []), (action, method, pattern)]
        return function

    return mark


def check(value, shape, where="body"):
    """Refuses a value that does not fit `shape`, and gives it back otherwise.

    A shape is a type, a tuple of allowed values, a range, a compiled pattern,
    `[shape]`, `{str: shape}`, or a dict of fields, where "name!" is required. Many
    services ignore an unknown field; here it is refused, since it is a client's slip.
    """
    if isinstance(shape, dict) and isinstance(value, dict):
        fields = {name.rstrip("!"): shape[name] for name in shape if name is not str}
        for name in shape:
            if name is not str and name.endswith("!") and value.get(name[:-1]) is None:
                raise Refusal(400, f"{where}.{name[:-1]} is required")
        for name, each in value.items():
            if name not in fields and str not in shape:
                raise Refusal(400, f"{where}.{name} is not a known field")
            if each is not None:
                check(each, fields.get(name, shape.get(str)), f"{where}.{name}")
        return value
    if isinstance(shape, list) and isinstance(value, list):
        return [check(each, shape[0], f"{where}[]") for each in value]
    if isinstance(shape, re.Pattern):
        fits = isinstance(value, str) and shape.fullmatch(value)
    elif isinstance(shape, range):
        fits = type(value) is int and value in shape
    elif isinstance(shape, tuple):
        fits = value in shape
    else:
        fits = shape is object or type(value) is shape
    if not fits:
        raise Refusal(400, f"{where} is not valid: {str(value)[:80]}")
    return value


def parsed(text, shape):
    try:
        return check(json.loads(text), shape)
    except ValueError as error:
        raise Refusal(400, f"not JSON: {error}") from None


def json_body(request, shape):
    if request.headers.get_content_type() != "application/json":
        raise Refusal(400, "Content-Type must be application/json")
    return parsed(request.body, shape)


def form_parts(request):
    """Gives the name, file name and bytes of each part of a multipart form."""
    boundary = request.headers.get_boundary()
    if request.headers.get_content_type() != "multipart/form-data" or not boundary:
        raise Refusal(400, "Content-Type must be multipart/form-data")
    *parts, rest = (b"\r\n" + request.body).split(b"\r\n--" + boundary.encode())
    if not rest.startswith(b"--"):
        raise Refusal(400, "the form does not end")
    for part in parts[1:]:
        head, _, data = part.partition(b"\r\n\r\n")
        named = dict(re.findall(r'; (\w+)="([^"]*)"', head.decode()))
        yield named.get("name"), named.get("filename"), data


def timestamp(seconds):
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class RestService(Service):
    def authenticate(self, request, action):
        """Raises a `Refusal` unless the request has the right credential."""
        raise NotImplementedError

    def error(self, refusal, action):
        """Gives the vendor's `Reply` for a `Refusal`."""
        raise NotImplementedError

    def injected(self, kind):
        """Gives the `Refusal` for a fault of kind 429, 500, quota or gone. The last
        means that a sandbox ended during a call."""
        return {
            "429": Refusal(429, "too many requests", **{"Retry-After": 1}),
            "500": Refusal(500, "internal error"),
            "quota": Refusal(402, "quota exceeded"),
            "gone": Refusal(404, "sandbox not found"),
        }[kind]

    def action_of(self, request, routed):
        """Names the action of a call whose route stands for several."""
        return routed

    def page(self, items, token=None, limit=None):
        try:
            return super().page(items, token, limit and int(limit))
        except ValueError:
            raise Refusal(400, "the page token or limit is not valid") from None

    def listen(self, serves=lambda action: True):
        """Opens a port for the actions that `serves`, and gives its address."""
        routes = [
            (*each, getattr(self, name))
            for name in dir(type(self))
            for each in getattr(getattr(type(self), name), "routes", [])
            if serves(each[0])
        ]
        return web.listen(lambda request: self._answer(routes, request))

    def _answer(self, routes, request):
        action, matched, perform, parts = "unknown", request.path, None, ()
        for name, method, pattern, function in routes:
            regex = re.escape(pattern).replace(r"\{\}", "([^/]+)")
            if method == request.method and (
                found := re.fullmatch(regex, request.path)
            ):
                action, matched, perform = name, pattern, function
                parts = map(unquote, found.groups())
        action = self.action_of(request, action)
        request.entry = entry = self.admit(
            action,
            request.method,
            request.path,
            route=matched,
            query=request.query,
            headers={name.lower(): text for name, text in request.headers.items()},
            body=request.body[: 2**20].decode(errors="replace"),
        )
        try:
            if not perform:
                raise Refusal(404, f"no route for {request.method} {request.path}")
            self.authenticate(request, action)
            if entry["fault"] in ("429", "500", "quota"):
                raise self.injected(entry["fault"])
            reply = perform(request, *parts)
        except (Refusal, Gone) as raised:
            refusal = self.injected("gone") if isinstance(raised, Gone) else raised
            entry["refusal"] = refusal.message
            reply = self.error(refusal, action)
            reply.headers = refusal.headers | reply.headers
        if not isinstance(reply, Reply):
            reply = Reply(200, reply)
        entry["status"] = reply.status
        reply.fault = reply.fault or entry["fault"]
        return reply
