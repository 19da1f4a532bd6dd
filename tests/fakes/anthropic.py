"""Anthropic's Managed Agents. Its sessions are what the control port calls sandboxes."""

import json
import re
from datetime import UTC, datetime

from .anthropic_session import TOOLSET, Session, new_id
from .rest import Refusal, RestService, check, json_body, route
from .web import Reply

KEY = "sk-ant-fake-0123456789abcdef"
BETA = "managed-agents-2026-04-01"
ERRORS = {
    401: "authentication_error",
    402: "billing_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
}
OWN_TOOLS = ("bash", "read", "write", "edit", "glob", "grep", "web_fetch", "web_search")

METADATA = {str: re.compile(r".{0,512}", re.DOTALL)}
TEXTS = [{"type!": ("text",), "text!": re.compile(r".*\S.*", re.DOTALL)}]
POLICY = {"type!": ("always_allow", "always_ask", "auto")}
SWITCH = {"enabled": bool, "permission_policy": POLICY}
TOOLS = {
    TOOLSET: {
        "default_config": SWITCH,
        "configs": [{"name!": OWN_TOOLS, "type": OWN_TOOLS} | SWITCH],
    },
    "custom": {
        "name!": re.compile(r"[\w-]{1,128}", re.ASCII),
        "description!": re.compile(r".+", re.DOTALL),
        "input_schema!": {"type!": ("object",), str: object},
        "permission_policy": POLICY,
    },
}
PERSONA = {
    "model": re.compile(r"claude-[\w.-]+"),
    "system": re.compile(r".{0,100000}", re.DOTALL),
    "tools": [dict],
}
EVENTS = {
    "user.message": {"content!": TEXTS},
    "user.interrupt": {},
    "user.tool_confirmation": {"tool_use_id!": str, "result!": ("allow", "deny")},
    "user.custom_tool_result": {
        "custom_tool_use_id!": str,
        "content": TEXTS,
        "is_error": bool,
    },
}


def one_of(given, shapes):
    kind = check(given.get("type"), tuple(shapes), "type")
    return check(given, {"type": str} | shapes[kind], kind)


def resolved(tool):
    if one_of(tool, TOOLS)["type"] == "custom":
        return tool
    usual = {"enabled": True, "permission_policy": {"type": "always_allow"}}
    usual |= tool.get("default_config", {})
    each = [usual | {"type": one["name"]} | one for one in tool.get("configs", [])]
    return tool | {"default_config": usual, "configs": each}


def persona(given):
    found = {name: given[name] for name in PERSONA if name in given}
    if "model" in found:
        found["model"] = {"id": found["model"]}
    if "tools" in found:
        found["tools"] = [resolved(tool) for tool in found["tools"]]
    return found


class Fake(RestService):
    secrets = ("ANTHROPIC_API_KEY",)

    def __init__(self):
        super().__init__()
        self.agents, self.environments = {}, {}

    def start(self):
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.listen()}

    def authenticate(self, request, action):
        headers = request.headers
        if headers["x-api-key"] != KEY and headers["Authorization"] != f"Bearer {KEY}":
            raise Refusal(401, "invalid x-api-key")
        if headers["anthropic-version"] not in ("2023-06-01", "2026-10-21"):
            raise Refusal(400, "anthropic-version: header is required")
        if BETA not in headers.get("anthropic-beta", "").split(","):
            raise Refusal(400, f"this endpoint needs the beta {BETA}")

    def error(self, refusal, action):
        kind = ERRORS.get(refusal.status, "invalid_request_error")
        body = {"type": "error", "error": {"type": kind, "message": refusal.message}}
        return Reply(refusal.status, body)

    def stamp(self):
        return datetime.fromtimestamp(self.now(), UTC).isoformat()

    def record(self, kind, prefix, given):
        times = {"created_at": self.stamp(), "updated_at": self.stamp()}
        known = {"id": new_id(prefix), "type": kind, "archived_at": None}
        return known | times | {"metadata": given.get("metadata", {})}

    def paged(self, request, items, filters=(), size=None):
        """A cursor names an item, which may since have been deleted."""
        for name in request.query.keys() - {"beta", "limit", "page", *filters}:
            raise Refusal(400, f"{name} is not a known parameter")
        ids = [f"page+{each['id']}" for each in items]
        if request.query.get("page", "") not in ["", *ids]:
            raise Refusal(400, "page is not valid")
        start = ids.index(request.query["page"]) if request.query.get("page") else 0
        rest = [each for each in items[start:] if not each.get("deleted")]
        size = size or self.page_size
        after = f"page+{rest[size]['id']}" if len(rest) > size else None
        return {"data": rest[:size], "next_page": after}

    @route("prepare", "POST", "/v1/environments")
    def create_environment(self, request):
        network = {"type!": ("unrestricted",)}
        config = {"type!": ("cloud",), "networking": network}
        given = json_body(
            request, {"name!": str, "config": config, "metadata": METADATA}
        )
        managers = ("apt", "cargo", "gem", "go", "npm", "pip")
        made = self.record("environment", "env", given) | {"name": given["name"]}
        made["config"] = {
            "type": "cloud",
            "networking": {"type": "unrestricted"},
            "packages": {name: [] for name in managers},
        }
        with self.lock:
            if any(each["name"] == made["name"] for each in self.environments.values()):
                raise Refusal(409, "an environment of this name exists")
            self.environments[made["id"]] = made
        return made

    @route("prepare", "GET", "/v1/environments")
    def list_environments(self, request):
        everything = list(self.environments.values())
        return self.paged(request, everything, ["include_archived"])

    @route("prepare", "POST", "/v1/agents")
    def create_agent(self, request):
        shape = PERSONA | {"name!": str, "model!": PERSONA["model"]}
        given = json_body(request, shape | {"description": str, "metadata": METADATA})
        made = self.record("agent", "agent", given) | {
            "name": given["name"],
            "version": 1,
            "execution_identity": {"type": "service_account"},
            "mcp_servers": [],
            "skills": [],
            "tools": [],
        }
        self.agents[made["id"]] = made | persona(given)
        return self.agents[made["id"]]

    @route("prepare", "GET", "/v1/agents")
    def list_agents(self, request):
        return self.paged(request, list(self.agents.values()), ["include_archived"])

    @route("create", "POST", "/v1/sessions")
    def create_session(self, request):
        shape = {"agent!": object, "environment_id!": str, "title": str}
        given = json_body(request, shape | {"metadata": METADATA})
        chosen = given["agent"]
        if isinstance(chosen, str):
            chosen = {"id": chosen}
        else:
            check(chosen, {"type!": ("agent_with_overrides",), "id!": str} | PERSONA)
        if chosen["id"] not in self.agents:
            raise Refusal(404, "agent not found")
        if given["environment_id"] not in self.environments:
            raise Refusal(404, "environment not found")
        return self.open(self.agents[chosen["id"]] | persona(chosen), given).shown()

    def open(self, agent, given):
        made = self.record("session", "sesn", given) | {
            "agent": agent,
            "environment_id": given["environment_id"],
            "title": given.get("title"),
            "async_tools": {"type": "disabled"},
            "outcome_evaluations": [],
            "resources": [],
            "vault_ids": [],
            "stats": {},
            "usage": {},
        }
        with self.lock:
            sandbox = self.create(made["id"], labels=made["metadata"])
            sandbox.details = Session(made, sandbox, self.stamp)
        return sandbox.details

    def create_foreign(self):
        """Makes a session of troupe's own agent, if any, as another user's run would."""
        agent = next(iter(self.agents.values()), {"id": "agent_other"})
        given = {"environment_id": "env_other", "metadata": {"troupe_label": "other"}}
        return self.open(agent, given).sandbox

    def expire(self, sandbox):
        """Sessions have no expiry, so this stands for a deletion from the console."""
        sandbox.details.delete("expired")

    def session(self, id):
        if id not in self.sandboxes or self.sandboxes[id].ended:
            raise Refusal(404, "session not found")
        return self.sandboxes[id].details

    @route("list", "GET", "/v1/sessions")
    def list_sessions(self, request):
        with self.lock:
            newest_first = list(self.sandboxes.values())[::-1]
        chosen = [
            {"id": each.id, "deleted": True} if each.ended else each.details.shown()
            for each in newest_first
            if request.query.get("agent_id") in (None, each.details.agent["id"])
        ]
        return self.paged(request, chosen, ["agent_id", "include_archived"])

    @route("get", "GET", "/v1/sessions/{}")
    def get_session(self, request, id):
        return self.session(id).shown()

    @route("delete", "DELETE", "/v1/sessions/{}")
    def delete_session(self, request, id):
        if self.session(id).shown()["status"] == "running":
            raise Refusal(400, "cannot delete a session while it is running")
        self.session(id).delete("deleted")
        return {"id": id, "type": "session_deleted"}

    @route("send", "POST", "/v1/sessions/{}/events")
    def send_events(self, request, id):
        given = json_body(request, {"events!": [dict]})["events"]
        return {"data": self.session(id).accept([one_of(e, EVENTS) for e in given])}

    @route("history", "GET", "/v1/sessions/{}/events")
    def list_events(self, request, id):
        return self.paged(request, list(self.session(id).history), size=5)

    @route("stream", "GET", "/v1/sessions/{}/events/stream")
    def stream_events(self, request, id):
        def framed(events):
            for event in events:
                yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

        headers = {"Content-Type": "text/event-stream; charset=utf-8"}
        return Reply(200, framed(self.session(id).subscribe()), headers)
