"""Daytona's API and its toolbox proxy, as its 0.x SDKs speak them."""

import re
import uuid
from subprocess import STDOUT

from .rest import Refusal, RestService, check, form_parts, json_body, parsed, route
from .sandbox import Image
from .web import Reply

KEY = "dtn_5ec7e75ec7e75ec7e75ec7e7"
TOOLBOX = ("exec", "upload", "download")
COUNT = range(2**31)
NEW_SANDBOX = {
    **dict.fromkeys(("name", "snapshot", "user", "target"), str),
    **dict.fromkeys(("domainAllowList", "networkAllowList"), str),
    **dict.fromkeys(("public", "networkBlockAll", "kvm", "spot"), bool),
    **dict.fromkeys(("cpu", "memory", "disk", "ttlMinutes"), COUNT),
    **dict.fromkeys(("autoStopInterval", "autoPauseInterval"), COUNT),
    "autoArchiveInterval": COUNT,
    "autoDeleteInterval": int,
    "env": {str: str},
    "labels": {str: str},
    "volumes": list,
    "buildInfo": {"dockerfileContent!": str, "contextHashes": [str]},
}
EXECUTE = {"command!": str, "cwd": str, "envs": {str: str}, "timeout": COUNT}


class Fake(RestService):
    image = Image("daytona", "/home/daytona", sudo=True)
    secrets = ("DAYTONA_API_KEY",)

    def start(self):
        self.proxy = self.listen(lambda action: action in TOOLBOX) + "/toolbox"
        return {
            "DAYTONA_API_KEY": KEY,
            "DAYTONA_API_URL": self.listen(lambda name: name not in TOOLBOX) + "/api",
            "DAYTONA_USE_DEPRECATED_POLLING": "true",
        }

    def authenticate(self, request, action):
        if request.headers["Authorization"] != f"Bearer {KEY}":
            raise Refusal(401, "Invalid credentials")

    def error(self, refusal, action):
        body = {"statusCode": refusal.status, "message": refusal.message}
        return Reply(refusal.status, body)

    def injected(self, kind):
        if kind == "429":
            wait = {"Retry-After-sandbox-create": 1}
            return Refusal(429, "ThrottlerException: Too Many Requests", **wait)
        if kind == "quota":
            return Refusal(400, "Total CPU limit exceeded. Maximum allowed: 10.")
        return super().injected(kind)

    def found(self, id_or_name):
        for sandbox in self.live():
            if id_or_name in (sandbox.id, sandbox.name):
                return sandbox
        raise Refusal(404, f"Sandbox with ID or name {id_or_name} not found")

    def touch(self, sandbox):
        """A sandbox with no time to live ends only by being idle."""
        asked = sandbox.details
        if not asked.get("ttlMinutes") and asked.get("autoDeleteInterval") == 0:
            idle = asked.get("autoStopInterval", 15)
            sandbox.deadline = self.now() + 60 * idle if idle else None

    def expire(self, sandbox):
        """By default an expired sandbox only stops, and stays in the account."""
        if sandbox.deadline is None:
            sandbox.details["state"] = "stopped"
        else:
            sandbox.end("expired")

    def shown(self, sandbox):
        return {
            "id": sandbox.id,
            "name": sandbox.name,
            "state": sandbox.details.get("state", "started"),
            "errorReason": sandbox.details.get("errorReason"),
            "labels": sandbox.labels,
            "env": sandbox.env,
            "networkBlockAll": not sandbox.network,
            "toolboxProxyUrl": self.proxy,
            **{"organizationId": "fake", "user": self.image.user, "target": "us"},
            **{"public": False, "kvm": False},
            **{"cpu": 1, "gpu": 0, "memory": 1, "disk": 3},
        }

    @route("create", "POST", "/api/sandbox")
    def create_sandbox(self, request):
        wanted = json_body(request, NEW_SANDBOX)
        if not wanted.get("buildInfo") and any(map(wanted.get, ("cpu", "memory"))):
            raise Refusal(400, "Cannot specify Sandbox resources when using a snapshot")
        if wanted.get("snapshot"):
            raise Refusal(400, f"Snapshot {wanted['snapshot']} not found")
        id = str(uuid.uuid4())
        name = wanted.get("name") or id
        with self.lock:
            if any(each.name == name for each in self.live()):
                raise Refusal(409, f"Sandbox with name {name} already exists")
            sandbox = self.create(
                id,
                60 * wanted["ttlMinutes"] if wanted.get("ttlMinutes") else None,
                name=name,
                labels=wanted.get("labels"),
                env=wanted.get("env"),
                network=not wanted.get("networkBlockAll"),
            )
            if listed := wanted.get("domainAllowList", wanted.get("networkAllowList")):
                sandbox.allowed = listed.split(",")
            first = "pending_build" if wanted.get("buildInfo") else "creating"
            sandbox.details = wanted | {"state": first, "unlisted": True}
        self.touch(sandbox)
        return self.shown(sandbox)

    @route("get", "GET", "/api/sandbox/{}")
    def get(self, request, id_or_name):
        """A sandbox starts after one read. An image with "absent" in its name fails."""
        sandbox = self.found(id_or_name)
        details, shown = sandbox.details, self.shown(sandbox)
        if shown["state"] in ("creating", "pending_build"):
            details["state"] = "started"
            if "absent" in (details.get("buildInfo") or {}).get(
                "dockerfileContent", ""
            ):
                details |= {"state": "build_failed", "errorReason": "image not found"}
        else:
            details["unlisted"] = False
        return shown

    @route("list", "GET", "/api/sandbox")
    def list(self, request):
        """The list lags: it omits a sandbox until that has been seen started."""
        names = ("labels", "cursor", "limit", "name")
        query = check(request.query, dict.fromkeys(names, str), "query")
        wanted = parsed(query.get("labels", "{}"), {str: str})
        chosen = [
            each
            for each in self.live()
            if not each.details.pop("unlisted", False)
            and wanted.items() <= each.labels.items()
            and each.name.startswith(query.get("name", ""))
        ]
        page, cursor = self.page(chosen, query.get("cursor"), query.get("limit"))
        return {"items": [self.shown(each) for each in page], "nextCursor": cursor}

    @route("renew", "POST", "/api/sandbox/{}/ttl/{}")
    def set_ttl(self, request, id_or_name, minutes):
        sandbox = self.found(id_or_name)
        minutes = int(check(minutes, re.compile(r"\d+"), "ttlMinutes"))
        sandbox.details["ttlMinutes"] = minutes
        self.renew(sandbox, 60 * minutes)
        if not minutes:
            sandbox.deadline = None
        return self.shown(sandbox)

    @route("delete", "DELETE", "/api/sandbox/{}")
    def delete(self, request, id_or_name):
        sandbox = self.found(id_or_name)
        if sandbox.details.get("state") == "creating":
            sandbox.details["state"] = "started"
            raise Refusal(409, "Sandbox state change in progress")
        sandbox.end()
        return self.shown(sandbox) | {"state": "destroying"}

    def started(self, id):
        sandbox = self.found(id)
        if sandbox.details.get("state", "started") != "started":
            raise Refusal(
                400, "failed to resolve container IP. Is the Sandbox started?"
            )
        self.touch(sandbox)
        return sandbox

    @route("exec", "POST", "/toolbox/{}/process/execute")
    def execute(self, request, id):
        """The shell reads the command from its input, so a child can eat the rest."""
        sandbox, wanted = self.started(id), json_body(request, EXECUTE)
        done = sandbox.run(
            ["bash"],
            input=wanted["command"].encode(),
            cwd=wanted.get("cwd"),
            env=wanted.get("envs"),
            timeout=wanted.get("timeout") or 10,
            stderr=STDOUT,
        )
        if done.timed_out:
            raise Refusal(408, "command execution timeout")
        text = done.out.decode(errors="replace")
        return {"exitCode": max(done.status, -1), "result": text}

    def write(self, id, path, data):
        try:
            self.started(id).write(check(path, re.compile(".+"), "path"), data)
        except OSError as error:
            raise Refusal(400, str(error)) from None
        return {"name": path.split("/")[-1], "path": path, "type": "file"}

    def read(self, id, path):
        try:
            return self.started(id).read(path)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            raise Refusal(404 if missing else 400, str(error)) from None

    @route("upload", "POST", "/toolbox/{}/files/upload-v2")
    def upload(self, request, id):
        data = request.body
        if request.headers.get_content_type() == "multipart/form-data":
            data = {name: part for name, _, part in form_parts(request)}["file"]
        return self.write(id, request.query.get("path"), data)

    @route("download", "GET", "/toolbox/{}/files/download")
    def download(self, request, id):
        return self.read(id, request.query.get("path", ""))

    @route("upload", "POST", "/toolbox/{}/files/bulk-upload")
    def upload_many(self, request, id):
        parts = {name: data for name, _, data in form_parts(request)}
        for name, path in parts.items():
            if name.endswith(".path"):
                self.write(id, path.decode(), parts[name[:-4] + "file"])
        return {}
