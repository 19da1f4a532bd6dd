"""E2B's control plane, on a Hobby account. envd.py is what runs in a sandbox."""

import re
import secrets
from urllib.parse import parse_qsl, unquote

from . import envd
from .rest import Refusal, RestService, check, json_body, route, timestamp
from .sandbox import Image
from .web import Reply

LONGEST_LIFE = 3600
NEW_SANDBOX = {
    "templateID!": str,
    "timeout": range(2**31),
    "metadata": {str: str},
    "envVars": {str: str},
    "allow_internet_access": bool,
    "autoPause": bool,
    "autoResume": dict,
    "network": dict,
}
SIZES = {"cpuCount": range(1, 9), "memoryMB": range(128, 8193, 128)}


class Protocol(envd.Daemon, RestService):
    """This is the part of E2B's protocol that Novita shares."""

    brand = "E2B"
    key = "e2b_" + "5ec7e7" * 6 + "0a1b"
    secrets = ("E2B_API_KEY",)
    image = Image("user", "/home/user", sudo=True)
    users = ("user", "root")
    sizes = SIZES

    def start(self):
        brand = self.brand.upper()
        return {
            f"{brand}_API_KEY": self.key,
            f"{brand}_API_URL": self.listen(lambda name: name not in envd.ACTIONS),
            f"{brand}_SANDBOX_URL": self.listen(lambda name: name in envd.ACTIONS),
        }

    def authenticate(self, request, action):
        if action not in envd.ACTIONS and request.headers["X-API-Key"] != self.key:
            raise Refusal(401, "Invalid API key")

    def error(self, refusal, action):
        return Reply(
            refusal.status, {"code": refusal.status, "message": refusal.message}
        )

    def injected(self, kind):
        if kind == "quota":  # This is a 429 too, but waiting will not mend it.
            said = "you have reached the maximum number of concurrent sandboxes (20)"
            return Refusal(429, said)
        if kind == "gone":
            return Refusal(502, "The sandbox was not found")
        return super().injected(kind)

    def found(self, id):
        if id not in self.sandboxes or self.sandboxes[id].ended:
            raise Refusal(404, f'sandbox "{id}" doesn\'t exist or you lack access')
        return self.sandboxes[id]

    def expire(self, sandbox):
        """A paused sandbox is kept, so it counts as one that was left behind."""
        if sandbox.details.get("autoPause"):
            sandbox.deadline, sandbox.details["state"] = None, "paused"
        else:
            sandbox.end("expired")

    @staticmethod
    def identity(sandbox):
        return {
            "sandboxID": sandbox.id,
            "templateID": sandbox.details.get("templateID", "base"),
            "clientID": "fake",
            "envdVersion": "0.5.2",
        }

    @staticmethod
    def access(sandbox):
        token = sandbox.details.get("token")
        return {"domain": "sandbox.invalid"} | (
            {"envdAccessToken": token} if token else {}
        )

    def listed(self, sandbox):
        return self.identity(sandbox) | {
            "startedAt": timestamp(sandbox.created),
            "endAt": timestamp(sandbox.deadline or self.now()),
            "cpuCount": sandbox.details.get("cpuCount", 2),
            "memoryMB": sandbox.details.get("memoryMB", 512),
            "diskSizeMB": 10240,
            "state": sandbox.details.get("state", "running"),
            "metadata": sandbox.labels,
            "pausedRetentionSeconds": None,
            "expiresAt": None,
        }

    def make(self, wanted, default_life):
        if wanted["templateID"] != "base":
            raise Refusal(404, f"template '{wanted['templateID']}' not found")
        if wanted.get("timeout", 0) > LONGEST_LIFE:
            raise Refusal(400, "Timeout cannot be greater than 1 hours")
        sandbox = self.create(
            lifetime=wanted.get("timeout", default_life),
            labels=wanted.get("metadata"),
            env=wanted.get("envVars"),
            network=wanted.get("allow_internet_access", True),
        )
        rules = wanted.get("network", {})
        if rules.get("denyOut") == ["0.0.0.0/0"]:
            sandbox.allowed = rules.get("allowOut", [])
        token = wanted.get("secure") and secrets.token_hex(32)
        sandbox.details = wanted | {"token": token}
        return Reply(201, self.identity(sandbox) | self.access(sandbox))

    @route("create", "POST", "/sandboxes")
    def create_v1(self, request):
        shape = NEW_SANDBOX | self.sizes | {"secure": bool}
        return self.make(json_body(request, shape), default_life=15)

    @route("get", "GET", "/sandboxes/{}")
    def get(self, request, id):
        sandbox = self.found(id)
        return self.listed(sandbox) | self.access(sandbox)

    @route("renew", "POST", "/sandboxes/{}/timeout")
    def set_timeout(self, request, id):
        """The cap counts from the sandbox's start, and cuts a renewal silently."""
        wanted = json_body(request, {"timeout!": range(2**31)})["timeout"]
        sandbox = self.found(id)
        self.renew(sandbox, min(wanted, sandbox.created + LONGEST_LIFE - self.now()))
        return Reply(204)

    @route("list", "GET", "/v2/sandboxes")
    def list(self, request):
        names = ("metadata", "state", "nextToken", "limit")
        query = check(request.query, dict.fromkeys(names, str), "query")
        check(query.get("limit", "1"), re.compile("100|[1-9][0-9]?"), "limit")
        wanted = {
            (unquote(name), unquote(text))
            for name, text in parse_qsl(query.get("metadata", ""))
        }
        chosen = [each for each in self.live() if wanted <= each.labels.items()]
        page, token = self.page(chosen, query.get("nextToken"), query.get("limit"))
        more = {"X-Next-Token": token} if token else {}
        return Reply(200, [self.listed(each) for each in page], more)

    @route("delete", "DELETE", "/sandboxes/{}")
    def delete(self, request, id):
        self.found(id).end()
        return Reply(204)


class Fake(Protocol):
    @route("create", "POST", "/v2/sandboxes")
    def create_v2(self, request):
        """An Idempotency-Key is ignored, as it was until lately."""
        wanted = json_body(request, NEW_SANDBOX | SIZES)
        return self.make(wanted | {"secure": True}, default_life=300)
