"""Modal: its API on one port, and the router of commands on another.

Only V2 sandboxes are served. An image from `missing.invalid` fails to build.
"""

import base64
import json
import re
import threading
import uuid
from subprocess import DEVNULL

from grpclib import GRPCError, Status
from modal_proto import api_pb2, task_command_router_pb2

from .modal_router import Router
from .rpc import RpcService, require, rpc

TOKEN_ID, TOKEN_SECRET = (f"{kind}-{uuid.uuid4().hex[:22]}" for kind in ("ak", "as"))
API = api_pb2.DESCRIPTOR.services_by_name["ModalClient"]
ROUTER = task_command_router_pb2.DESCRIPTOR.services_by_name["TaskCommandRouter"]
BUILDER = "2025.06"
NAME = re.compile(r"[\w.-]{1,64}")
TOKEN_SECONDS = 600
SUCCESS = {"status": "GENERIC_STATUS_SUCCESS"}


def new_id(kind):
    return f"{kind}-{uuid.uuid4().hex[:26]}"


def result_of(sandbox):
    statuses = {"expired": "TIMEOUT", "exited": "FAILURE"}
    status = statuses.get(sandbox.ended, "TERMINATED")
    return sandbox.ended and {"status": f"GENERIC_STATUS_{status}"}


def check_client(headers):
    kind = headers.get("x-modal-client-type")
    library = headers.get("x-modal-libmodal-version", "")
    require(
        "x-modal-client-version" in headers
        and (
            kind == "1" or kind == "9" and re.match(r"modal-go/\d+\.\d+\.\d+", library)
        ),
        "the client's type or version is not known",
        Status.FAILED_PRECONDITION,
    )


class Fake(Router, RpcService):
    secrets = ("MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET")

    def start(self):
        self.apps, self.images, self.built, self.tokens = {}, {}, {}, {}
        self.router = self.listen(ROUTER)
        return {
            "MODAL_TOKEN_ID": TOKEN_ID,
            "MODAL_TOKEN_SECRET": TOKEN_SECRET,
            "MODAL_SERVER_URL": self.listen(API),
        }

    def create_foreign(self):
        sandbox = super().create_foreign()
        sandbox.details = {"app": self.apps.setdefault("troupe", new_id("ap"))}
        return sandbox

    def new_token(self, subject):
        claims = {"exp": self.now() + TOKEN_SECONDS, "jti": uuid.uuid4().hex}
        middle = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode()
        token = f"e30.{middle.rstrip('=')}.c2ln"
        self.tokens[token] = subject, claims["exp"]
        return token

    def subject_of(self, token):
        subject, expiry = self.tokens.get(token, (None, 0))
        require(expiry > self.now(), "the token is not valid", Status.UNAUTHENTICATED)
        return subject

    def authenticate(self, name, message, call):
        headers = call.headers
        if name in ROUTER.methods_by_name:
            require("x-modal-token-secret" not in headers, "a router takes no API key")
            token = headers.get("authorization", "").removeprefix("Bearer ")
            call.sandbox = self.subject_of(token)
            task = getattr(message, "start", message).task_id
            owned = call.sandbox and task == call.sandbox.details["task"]
            require(owned, "the token is for another task", Status.PERMISSION_DENIED)
            if call.sandbox.ended:
                raise self.injected("gone")
            return
        given = headers.get("x-modal-token-id"), headers.get("x-modal-token-secret")
        known = given == (TOKEN_ID, TOKEN_SECRET)
        require(known, "Token not found", Status.UNAUTHENTICATED)
        check_client(headers)
        if name.startswith("Sandbox"):
            self.subject_of(headers.get("x-modal-auth-token"))

    def injected(self, kind):
        if kind == "429":
            details = api_pb2.RPCStatus(code=Status.RESOURCE_EXHAUSTED.value)
            policy = api_pb2.RPCRetryPolicy(retry_after_secs=1)
            details.details.add().Pack(policy, "type.modal.com/")
            encoded = details.SerializeToString()
            return GRPCError(Status.RESOURCE_EXHAUSTED, "slow down", encoded)
        return {
            "500": GRPCError(Status.INTERNAL, "internal error"),
            "quota": GRPCError(Status.RESOURCE_EXHAUSTED, "spend limit reached"),
            # A router does not say why it no longer serves a sandbox.
            "gone": GRPCError(Status.UNAVAILABLE, "no healthy upstream"),
        }[kind]

    def action_of(self, name, message):
        if name == "TaskExecStart" and message.command_args == ["true"]:
            return "renew"
        return super().action_of(name, message)

    def find(self, asked):
        sandbox = self.sandboxes.get(asked.sandbox_id)
        require(sandbox, "Sandbox not found", Status.NOT_FOUND)
        return sandbox

    def named(self, app, name):
        alike = (each for each in self.live() if each.details.get("app") == app)
        return next((each for each in alike if name and each.name == name), None)

    def tagged(self, asked):
        require(asked.app_id in ("", *self.apps.values()), "no App", Status.NOT_FOUND)
        return [
            each
            for each in self.live()
            if asked.app_id in ("", each.details.get("app"))
            and all(
                each.labels.get(tag.tag_name) == tag.tag_value for tag in asked.tags
            )
        ]

    def info(self, sandbox):
        return {"id": sandbox.id, "name": sandbox.name, "created_at": sandbox.created}

    @rpc("token")
    def AuthTokenGet(self, asked, call):
        return {"token": self.new_token(None)}

    @rpc("environment")
    def EnvironmentGetOrCreate(self, asked, call):
        require(asked.deployment_name in ("", "main"), "no such name", Status.NOT_FOUND)
        metadata = {"name": "main", "settings": {"image_builder_version": BUILDER}}
        return {"environment_id": "en-main", "metadata": metadata}

    @rpc("app")
    def AppGetOrCreate(self, asked, call):
        require(NAME.fullmatch(asked.app_name), "invalid App name")
        if asked.object_creation_type == api_pb2.OBJECT_CREATION_TYPE_CREATE_IF_MISSING:
            self.apps.setdefault(asked.app_name, new_id("ap"))
        require(asked.app_name in self.apps, "App not found", Status.NOT_FOUND)
        return {"app_id": self.apps[asked.app_name]}

    @rpc("image")
    def ImageGetOrCreate(self, asked, call):
        require(asked.app_id in self.apps.values(), "App not found", Status.NOT_FOUND)
        require(asked.builder_version == BUILDER, "not the environment's builder")
        recipe = "\n".join(asked.image.dockerfile_commands)
        require(re.match(r"FROM \S+$", recipe, re.MULTILINE), "no FROM line")
        id = self.images.setdefault(recipe, new_id("im"))
        if asked.force_build:
            self.built.pop(id, None)
        return {"image_id": id, "result": self.built.get(id)}

    @rpc("image")
    def ImageJoinStreaming(self, asked, call):
        """The first stream ends with the build still going, as a long one does."""
        recipes = {id: recipe for recipe, id in self.images.items()}
        require(asked.image_id in recipes, "Image not found", Status.NOT_FOUND)
        yield {"task_logs": [{"data": "building\n"}], "entry_id": "1"}
        if asked.image_id not in self.built:
            self.built[asked.image_id] = None
            return
        failure = {"status": "GENERIC_STATUS_FAILURE", "exception": "manifest unknown"}
        result = failure if "missing.invalid" in recipes[asked.image_id] else SUCCESS
        self.built[asked.image_id] = result
        yield {"result": result, "eof": True}

    @rpc("create")
    def SandboxCreateV2(self, asked, call):
        wanted, blocked = asked.definition, api_pb2.NetworkAccess.BLOCKED
        require(asked.app_id in self.apps.values(), "App not found", Status.NOT_FOUND)
        require(self.built.get(wanted.image_id) == SUCCESS, "the image is not built")
        require(10 <= wanted.timeout_secs <= 86400, "timeout must be 10 s to 24 h")
        require(not wanted.name or NAME.fullmatch(wanted.name), "invalid name")
        with self.lock:
            taken = self.named(asked.app_id, wanted.name)
            require(not taken, "the name is in use", Status.ALREADY_EXISTS)
            sandbox = self.create(
                new_id("sb"),
                min(wanted.timeout_secs, wanted.idle_timeout_secs or 86400),
                name=wanted.name,
                labels={tag.tag_name: tag.tag_value for tag in asked.tags},
                network=wanted.network_access.network_access_type != blocked,
            )
            access = wanted.network_access
            if access.network_access_type == api_pb2.NetworkAccess.ALLOWLIST:
                sandbox.allowed = [*access.allowed_domains, *access.allowed_cidrs]
            sandbox.details = {
                "app": asked.app_id,
                "task": new_id("ta"),
                "scheduled": False,
                "last_moment": sandbox.created + wanted.timeout_secs,
                "idle": wanted.idle_timeout_secs,
                "execs": {},
                "running": 0,
                "starting": threading.Lock(),
            }
        if wanted.entrypoint_args:
            main = sandbox.spawn(wanted.entrypoint_args, stdout=DEVNULL, stderr=DEVNULL)
            threading.Thread(
                target=lambda: (main.wait(), sandbox.end("exited"))
            ).start()
        return {"sandbox_id": sandbox.id, "metadata": {"app_id": asked.app_id}}

    @rpc("get")
    def SandboxGetTaskIdV2(self, asked, call):
        sandbox = self.find(asked)
        task = sandbox.details["task"] if sandbox.details["scheduled"] else None
        sandbox.details["scheduled"] = True
        return {"task_id": task, "task_result": result_of(sandbox)}

    @rpc("get")
    def SandboxWaitV2(self, asked, call):
        return {"result": result_of(self.find(asked))}

    @rpc("credential")
    def SandboxGetCommandRouterAccess(self, asked, call):
        sandbox = self.find(asked)
        require(not sandbox.ended, "Sandbox has finished", Status.FAILED_PRECONDITION)
        return {"url": self.router, "jwt": self.new_token(sandbox)}

    @rpc("get")
    def SandboxGetFromNameV2(self, asked, call):
        sandbox = self.named(self.apps.get(asked.app_name, ""), asked.sandbox_name)
        require(sandbox, "Sandbox not found", Status.NOT_FOUND)
        return {"sandbox_id": sandbox.id}

    @rpc("list")
    def SandboxListV2(self, asked, call):
        before = asked.before_timestamp or float("inf")
        older = [each for each in reversed(self.tagged(asked)) if each.created < before]
        return {"sandboxes": map(self.info, older[: self.page_size])}

    @rpc("delete")
    def SandboxTerminateV2(self, asked, call):
        sandbox = self.find(asked)
        earlier = result_of(sandbox)
        sandbox.end()
        return {"existing_result": earlier}
