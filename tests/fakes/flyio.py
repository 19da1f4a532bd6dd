"""Fly.io's Machines API. Nothing here expires: a machine lasts as its first process does.

Where the vendor promises nothing, this does the worst: exec ignores `stdin`, and
gives up after 30 s. TROUPE_HOSTED_RATE multiplies the rate limits, as it does troupe's.
"""

import base64
import os
import re
import secrets
import shlex
import threading
import time
from subprocess import DEVNULL

from .rest import Refusal, RestService, check, json_body, route, timestamp
from .sandbox import Gone
from .web import Reply

TOKEN = "fm2_5ec7e75ec7e75ec7e75ec7e7"
LONGEST_ARGUMENT = 128 * 1024
APP_NAME = re.compile("[a-z0-9][a-z0-9-]{0,62}")
NEW_APP = {
    "name": APP_NAME,
    "app_name": APP_NAME,
    "org_slug!": str,
    "network": str,
    "app_role_id": str,
}
NEW_MACHINE = {
    "name": str,
    "region": str,
    "skip_launch": bool,
    "skip_service_registration": bool,
    "skip_secrets": bool,
    "config!": {
        "image!": re.compile(r"\S+"),
        "env": {str: str},
        "metadata": {str: str},
        "auto_destroy": bool,
        "init": {"exec": [str], "entrypoint": [str], "cmd": [str]},
        "restart": {"policy": ("no", "on-failure", "always"), "max_retries": int},
        "guest": {
            "cpu_kind": ("shared", "performance"),
            "cpus": (1, 2, 4, 6, 8, 10, 12, 14, 16),
            "memory_mb": range(256, 131073, 256),
        },
        "files": [{"guest_path!": str, "raw_value": str, "mode": int}],
        "dns": {"skip_registration": bool},
    },
}
EXEC = {"command": [str], "cmd": str, "stdin": str, "timeout": range(2**31)}


class Fake(RestService):
    secrets = ("FLY_API_TOKEN",)

    def start(self):
        self.apps = {}
        self.allowances = {}
        self.rate = float(os.environ.get("TROUPE_HOSTED_RATE", 1))
        return {"FLY_API_TOKEN": TOKEN, "FLY_FLAPS_BASE_URL": self.listen()}

    def authenticate(self, request, action):
        if request.headers["Authorization"] not in (
            f"FlyV1 {TOKEN}",
            f"Bearer {TOKEN}",
        ):
            raise Refusal(401, "Authenticate: token validation error")
        self.spend(action, request.path)

    def spend(self, action, path):
        """Allows one call a second for each action and machine, in bursts of three."""
        rate, burst = (5, 10) if action == "get" else (1, 3)
        rate, burst, now = rate * self.rate, burst * self.rate, time.monotonic()
        with self.lock:
            left, then = self.allowances.get((action, path), (burst, now))
            left = min(burst, left + (now - then) * rate)
            self.allowances[action, path] = (left - 1 if left >= 1 else left, now)
        if left < 1:
            raise self.injected("429")

    def error(self, refusal, action):
        return Reply(refusal.status, {"error": refusal.message})

    def injected(self, kind):
        if kind == "429":
            return Refusal(429, "resource_exhausted: rate limit exceeded")
        if kind == "quota":
            return Refusal(422, "Your organization has reached its machine limit.")
        return super().injected(kind)

    def expire(self, machine):
        """Acts as if the machine's first process had ended."""
        config = machine.details.get("config", {})
        restarts = (config.get("restart") or {}).get("policy") == "always"
        if config.get("auto_destroy") and not restarts:
            machine.end("expired")
        elif not restarts:
            machine.details["state"] = "stopped"

    def boot(self, machine):
        """A stock image's own command is a shell or a REPL, which ends at once."""
        config = machine.details["config"]
        init = config.get("init") or {}
        argv = init.get("exec") or init.get("entrypoint", []) + init.get("cmd", [])
        policy = (config.get("restart") or {}).get("policy", "on-failure")
        try:
            for file in config.get("files") or []:
                machine.write(file["guest_path"], base64.b64decode(file["raw_value"]))
            while True:
                first = machine.spawn(argv or ["true"], stdout=DEVNULL, stderr=DEVNULL)
                machine.details["booted"].set()
                status = first.wait()
                if policy == "no" or (policy == "on-failure" and status == 0):
                    return self.expire(machine)
                time.sleep(1)
        except Gone:
            machine.details["booted"].set()

    def app(self, name):
        if name not in self.apps:
            raise Refusal(404, "app not found")
        return self.apps[name]

    def machines(self, app):
        """Another program's machines are in every app."""
        self.app(app)
        return [each for each in self.live() if each.details.get("app", app) == app]

    def found(self, app, id):
        for machine in self.machines(app):
            if machine.id == id:
                return machine
        raise Refusal(404, "machine not found")

    @staticmethod
    def shown(machine):
        return {
            "id": machine.id,
            "name": machine.name,
            "state": machine.details.get("state", "started"),
            "region": machine.details.get("region") or "iad",
            "instance_id": machine.id.upper(),
            "created_at": timestamp(machine.created),
            "config": machine.details.get("config", {"metadata": machine.labels}),
        }

    @route("make_app", "POST", "/v1/apps")
    def create_app(self, request):
        wanted = json_body(request, NEW_APP)
        name = check(wanted.get("name") or wanted.get("app_name"), APP_NAME, "name")
        with self.lock:
            if name in self.apps:
                raise Refusal(422, "Validation failed: Name has already been taken")
            network = wanted.get("network") or "default"
            self.apps[name] = {"id": name, "name": name, "network": network}
        return Reply(201, self.apps[name])

    @route("find_app", "GET", "/v1/apps/{}")
    def get_app(self, request, app):
        return self.app(app)

    @route("create", "POST", "/v1/apps/{}/machines")
    def create_machine(self, request, app):
        wanted = json_body(request, NEW_MACHINE)
        config, id = wanted["config"], secrets.token_hex(7)
        if guest := config.get("guest"):
            least, most = (
                (256, 2048) if guest.get("cpu_kind") == "shared" else (2048, 8192)
            )
            if not least <= guest.get("memory_mb", 0) / guest.get("cpus", 1) <= most:
                raise Refusal(400, "invalid config.guest.memory_mb for its cpus")
        if "absent" in config["image"]:
            raise Refusal(400, f"failed to get manifest {config['image']}")
        with self.lock:
            if any(each.name == wanted.get("name") for each in self.machines(app)):
                raise Refusal(409, "already_exists: unique machine name violation")
            machine = self.create(
                id,
                name=wanted.get("name") or id,
                labels=config.get("metadata"),
                env=config.get("env"),
            )
            booting = {"app": app, "state": "created", "booted": threading.Event()}
            machine.details = wanted | booting
        threading.Thread(target=self.boot, args=[machine], daemon=True).start()
        return self.shown(machine)

    def look(self, machine):
        """Gives the machine's state. A new machine starts after one such read."""
        shown = self.shown(machine)
        if shown["state"] == "created":
            machine.details["booted"].wait()
            if machine.details["state"] == "created":
                machine.details["state"] = "started"
        return shown

    @route("get", "GET", "/v1/apps/{}/machines/{}")
    def get(self, request, app, id):
        """A machine that was destroyed can still be read."""
        if id in self.sandboxes and self.sandboxes[id].ended:
            return self.shown(self.sandboxes[id]) | {"state": "destroyed"}
        return self.look(self.found(app, id))

    @route("wait", "GET", "/v1/apps/{}/machines/{}/wait")
    def wait(self, request, app, id):
        shape = {"state": str, "timeout": re.compile("60|[1-5][0-9]?|[6-9]")}
        state = check(request.query, shape, "query").get("state", "started")
        if self.look(self.found(app, id))["state"] != state:
            raise Refusal(
                408, "deadline_exceeded: machine failed to reach desired state"
            )
        return {"ok": True}

    @route("list", "GET", "/v1/apps/{}/machines")
    def list(self, request, app):
        wanted = {
            (name.removeprefix("metadata."), text)
            for name, text in request.query.items()
            if name.startswith("metadata.")
        }
        chosen = [each for each in self.machines(app) if wanted <= each.labels.items()]
        return [self.shown(each) for each in chosen]

    @route("delete", "DELETE", "/v1/apps/{}/machines/{}")
    def delete(self, request, app, id):
        """The docs spell it `force`, and the Go client `kill`."""
        machine = self.found(app, id)
        forced = "true" in (request.query.get("force"), request.query.get("kill"))
        if not forced and self.shown(machine)["state"] != "stopped":
            raise Refusal(412, "failed_precondition: machine is not stopped")
        machine.end()
        return {"ok": True}

    @route("exec", "POST", "/v1/apps/{}/machines/{}/exec")
    def execute(self, request, app, id):
        machine, wanted = self.found(app, id), json_body(request, EXEC)
        argv = wanted.get("command") or shlex.split(wanted.get("cmd", ""))
        if not argv or any(len(word.encode()) >= LONGEST_ARGUMENT for word in argv):
            raise Refusal(400, "invalid_argument: the command is empty or too long")
        if self.shown(machine)["state"] != "started":
            raise Refusal(412, "failed_precondition: machine not running")
        limit = min(wanted.get("timeout") or self.longest_call, self.longest_call)
        done = machine.run(argv, cwd="/", timeout=limit)
        if done.timed_out:
            raise Refusal(408, "deadline_exceeded: the command did not finish")
        reply = {
            "exit_code": max(done.status, 0),
            "exit_signal": max(-done.status, 0),
            "stdout": done.out.decode(errors="replace"),
            "stderr": done.err.decode(errors="replace"),
        }
        return {name: item for name, item in reply.items() if item}
