"""Tenki: sessions on one port, and the edge that leads into them on another.

Where the service's ways are not known, it takes the worst: there is no sudo, a
command's timeout is ignored, and closing one's half of `Run` kills the command.
"""

import contextlib
import posixpath
import queue
import re
import signal
import threading
import uuid
from subprocess import DEVNULL, PIPE

from grpclib import GRPCError, Status
from tenki_sandbox._internal.proto.buf.validate import validate_pb2
from tenki_sandbox._internal.proto.tenki.sandbox.v1 import sandbox_pb2

from .rpc import Dropped, NoRoute, RpcService, require, rpc
from .sandbox import Image, kill

KEY = "tk_" + uuid.uuid4().hex
HOME = "/home/tenki"
CONTROL = sandbox_pb2.DESCRIPTOR.services_by_name["SandboxService"]
EDGE = sandbox_pb2.DESCRIPTOR.services_by_name["SandboxSessionDataPlaneService"]
CREDENTIAL_SECONDS = 600


def obeys(value, rules):
    """Whether `value` meets the `buf.validate` rules in the vendor's descriptors."""
    checks = {
        "uuid": lambda _: re.fullmatch(
            r"[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}", value
        ),
        "in": lambda allowed: value in allowed,
        "pattern": lambda pattern: re.search(pattern, value),
        "gte": lambda least: value >= least,
        "lte": lambda most: value <= most,
        "items": lambda inner: all(obeys(each, inner) for each in value),
    }
    for size in ("len", "items"):
        checks[f"min_{size}"] = lambda least: len(value) >= least
        checks[f"max_{size}"] = lambda most: len(value) <= most
    kind = rules.WhichOneof("type")
    return not kind or all(
        checks[rule.name](bound)
        for rule, bound in getattr(rules, kind).ListFields()
        if rule.name in checks
    )


def check_rules(message):
    for field in message.DESCRIPTOR.fields:
        rules = field.GetOptions().Extensions[validate_pb2.field]
        value = getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            require(not rules.required, f"{field.name} is required")
        elif field.message_type and not field.is_repeated:
            check_rules(value)
        elif value or rules.ignore != validate_pb2.IGNORE_IF_ZERO_VALUE:
            require(obeys(value, rules), f"{field.name} is not valid")


def at(seconds):
    return {"seconds": int(seconds), "nanos": int(seconds % 1 * 1e9)}


def under_home(path):
    path = posixpath.normpath(posixpath.join(HOME, path))
    require(f"{path}/".startswith(f"{HOME}/"), f"{path} is outside {HOME}")
    return path


def relay(pipe, name, frames):
    with pipe:
        while data := pipe.read1(65536):
            frames.put({name: data})
    frames.put(None)


def steer(process, call):
    while message := call.receive():
        frame = message.frame
        with contextlib.suppress(OSError, ValueError):
            if frame.HasField("signal"):
                name = sandbox_pb2.RunSignal.Sig.Name(frame.signal.signal)
                kill(process, signal.Signals[name.replace("_", "")])
            elif process.stdin and frame.stdin_close:
                process.stdin.close()
            elif process.stdin:
                process.stdin.write(frame.stdin)
                process.stdin.flush()
    if process.returncode is None:
        kill(process, group=True)


class Fake(RpcService):
    image = Image("tenki", HOME)
    secrets = ("TENKI_API_KEY",)

    def start(self):
        self.credentials = {}
        self.edge = self.listen(EDGE)
        address = self.listen(CONTROL)
        return {
            "TENKI_API_KEY": KEY,
            "TENKI_API_ENDPOINT": address,
            "TENKI_API_URL": address,
        }

    def create(self, id=None, lifetime=None, **settings):
        sandbox = super().create(str(uuid.uuid4()), lifetime, **settings)
        sandbox.details = {"looks": 0, "routed": False}
        return sandbox

    def authenticate(self, name, message, call):
        if name not in EDGE.methods_by_name:
            given = call.headers.get("authorization")
            require(given == f"Bearer {KEY}", "invalid token", Status.UNAUTHENTICATED)
            return
        require("authorization" not in call.headers, "the edge takes no API key")
        asked = message.frame.start if name == "Run" else message.request
        call.sandbox = sandbox = self.sandboxes.get(asked.session_id)
        if not sandbox or sandbox.ended:
            raise NoRoute
        if not sandbox.details["routed"]:
            sandbox.details["routed"] = sandbox.details["looks"] > 1
            raise NoRoute
        given = call.headers.get("x-tenki-session-cert")
        owner, expiry = self.credentials.get(given, (None, 0))
        valid = owner is sandbox and expiry > self.now()
        require(valid, "invalid session certificate", Status.UNAUTHENTICATED)

    def injected(self, kind):
        return {
            "429": GRPCError(Status.RESOURCE_EXHAUSTED, "rate limit exceeded"),
            "500": GRPCError(Status.INTERNAL, "internal error"),
            "quota": GRPCError(Status.RESOURCE_EXHAUSTED, "sandbox quota exceeded"),
            "gone": GRPCError(Status.FAILED_PRECONDITION, "session is terminated"),
        }[kind]

    def validate(self, message):
        super().validate(message)
        check_rules(message)

    def find(self, message):
        sandbox = self.sandboxes.get(message.session_id)
        require(sandbox, "session not found", Status.NOT_FOUND)
        return sandbox

    def running(self, message):
        sandbox = self.find(message)
        state = self.state(sandbox)
        refusal = f"session is {state.lower()}: state={state}"
        require(state == "RUNNING", refusal, Status.FAILED_PRECONDITION)
        return sandbox

    def state(self, sandbox):
        if sandbox.ended:
            return "TERMINATED"
        return "RUNNING" if sandbox.details["looks"] > 1 else "CREATING"

    def session(self, sandbox):
        return {
            "id": sandbox.id,
            "state": f"SESSION_STATE_{self.state(sandbox)}",
            "name": sandbox.name,
            "tags": list(sandbox.labels),
            "created_at": at(sandbox.created),
            "timeout_at": sandbox.deadline and at(sandbox.deadline),
            "outbound_enabled": sandbox.network,
        }

    @rpc("create")
    def CreateSession(self, asked, call):
        require(asked.memory_mb % 2 == 0, "memory_mb must be aligned to 2 MiB")
        require(asked.max_duration.seconds >= 0, "max_duration is negative")
        lifetime = None if asked.sticky else asked.max_duration.seconds or None
        sandbox = self.create(
            lifetime=lifetime,
            name=asked.name,
            labels=dict.fromkeys(asked.tags, ""),
            env=asked.env,
            network=asked.allow_outbound or not asked.HasField("allow_outbound"),
        )
        if sandbox.network:
            sandbox.allowed = [*asked.egress.allow_domains, *asked.egress.allow_cidrs]
        sandbox.details["looks"] = 2 if asked.wait_ready else 0
        return {"session": self.session(sandbox)}

    @rpc("get")
    def GetSession(self, asked, call):
        sandbox = self.find(asked)
        sandbox.details["looks"] += 1
        return {"session": self.session(sandbox)}

    @rpc("get")
    def WaitSession(self, asked, call):
        yield self.GetSession(asked, call)
        yield self.GetSession(asked, call)

    @rpc("credential")
    def CreateSessionCredential(self, asked, call):
        credential, expiry = uuid.uuid4().hex, self.now() + CREDENTIAL_SECONDS
        self.credentials[credential] = self.running(asked), expiry
        return {
            "credential": {"credential": credential, "expires_at": at(expiry)},
            "data_plane_endpoint": self.edge,
            "route_status": "DATA_PLANE_ROUTE_STATUS_NOT_READY",
        }

    @rpc("renew")
    def ExtendSession(self, asked, call):
        sandbox, more = self.running(asked), asked.additional_duration.seconds
        require(more > 0 and sandbox.deadline, "there is nothing to extend")
        self.renew(sandbox, sandbox.deadline + more - self.now())
        return {"session": self.session(sandbox)}

    @rpc("list")
    def ListWorkspaceSandboxes(self, asked, call):
        among = (
            list(self.sandboxes.values()) if asked.include_terminated else self.live()
        )
        tagged = [each for each in among if set(asked.tags) <= each.labels.keys()]
        try:
            found, token = self.page(tagged, asked.page_token, asked.page_size)
        except ValueError:
            raise GRPCError(Status.INVALID_ARGUMENT, "invalid page token") from None
        return {"sessions": map(self.session, found), "next_page_token": token}

    @rpc("delete")
    def TerminateSession(self, asked, call):
        sandbox = self.find(asked)
        if sandbox.ended:
            raise self.injected("gone")
        sandbox.end()
        return {"session": self.session(sandbox)}

    @rpc("stat")
    def Stat(self, asked, call):
        path = under_home(asked.request.path)
        exists = path == HOME or call.sandbox.run(["test", "-e", path]).status == 0
        return {"response": {"exists": exists}}

    @rpc("upload")
    def WriteFile(self, asked, call):
        path, content = under_home(asked.request.path), asked.request.content
        call.sandbox.write(path, content)
        return {"response": {"path": path, "size_bytes": len(content)}}

    @rpc("download")
    def ReadFile(self, asked, call):
        path = under_home(asked.request.path)
        try:
            return {"response": {"path": path, "content": call.sandbox.read(path)}}
        except FileNotFoundError:
            raise GRPCError(Status.NOT_FOUND, "no such file or directory") from None

    @rpc("exec")
    def Run(self, asked, call):
        start, sandbox = asked.frame.start, call.sandbox
        require(not start.privileged, "not allowed", Status.PERMISSION_DENIED)
        cwd = posixpath.join(HOME, start.cwd)
        if start.cwd and not sandbox.is_folder(cwd):
            yield {"frame": {"exit": {"exit_code": -1, "reason": "chdir failed"}}}
            return
        stdin = PIPE if start.stream_stdin else DEVNULL
        process = sandbox.spawn(start.cmd, cwd=cwd, env=dict(start.env), stdin=stdin)
        frames = queue.SimpleQueue()
        for target, *arguments in (
            (relay, process.stdout, "stdout", frames),
            (relay, process.stderr, "stderr", frames),
            (steer, process, call),
        ):
            threading.Thread(target=target, args=arguments, daemon=True).start()
        yield {"frame": {"started": {"pid": process.pid}}}
        yield {"frame": {"keepalive": True}}
        try:
            for _ in ("stdout", "stderr"):
                while frame := frames.get(timeout=self.longest_call):
                    yield {"frame": frame}
        except queue.Empty:
            raise Dropped from None
        status = process.wait()
        if sandbox.ended:
            end = {"reason": f"session_terminated:{sandbox.ended}"}
        elif status < 0:
            end = {"signal": signal.Signals(-status).name}
        else:
            end = {"exit_code": status}
        call.end_in_one_packet()
        yield {"frame": {"exit": end}}
