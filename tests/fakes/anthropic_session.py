"""One session of the fake Managed Agents: its events, and a stand-in for its model.

The model obeys these lines of the first message, in order:

    call TOOL JSON     one model request that calls a tool
    also TOOL JSON     one more call in that request
    think              a model request that lasts until an interrupt
    error TYPE STATUS  a `session.error` with this `retry_status`
    stop REASON        goes idle for this reason, until the next message
    drop               ends every stream, so that what follows is only in the history

In place of `call`: `ask`, `deny` and `unmarked` give the call that permission, or
none; `busy` never follows it with an idle event; and `revoke` has the service close
it when `/expire` is posted. A call whose JSON occurs in the message twice counts as
made already. The answer is all the results, joined by "|", or else the message.
"""

import json
import queue
import threading
import uuid

from .rest import Refusal
from .sandbox import Gone

TOOLSET = "agent_toolset_20260401"
OWN_TOOLS = ("bash", "edit", "read", "write", "glob", "grep", "web_fetch", "web_search")
CALLS = ("call", "ask", "deny", "unmarked", "busy", "revoke")
USAGE = {
    "input_tokens": 70,
    "cache_creation_input_tokens": 10,
    "cache_read_input_tokens": 20,
    "output_tokens": 10,
}


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def texts(text):
    return [{"type": "text", "text": text}]


def text_in(event):
    return "".join(block["text"] for block in event.get("content") or [])


def script_in(message):
    """Gives the lines for each model request, as lists of words."""
    script = []
    for words in (line.split(" ", 2) for line in message.splitlines()):
        if words[0] in (*CALLS, "also") and message.count(words[2]) > 1:
            continue
        if words[0] == "also":
            script[-1].append([script[-1][0][0], *words[1:]])
        elif words[0] in (*CALLS, "think", "error", "stop", "drop"):
            script.append([words])
    return script


class Interrupted(Exception):
    pass


class Session:
    def __init__(self, record, sandbox, stamp):
        self.record, self.sandbox, self.stamp = record, sandbox, stamp
        self.agent = record["agent"]
        self.history, self.streams = [], []
        self.changed = threading.Condition()
        self.status, self.status_lags = "idle", False
        self.messages, self.interrupted = [], False
        self.awaited = {}  # Each open call waits for an event of this type.
        self.answers = {}
        self.revocable = []
        threading.Thread(target=self.work, daemon=True).start()

    def shown(self):
        """The first read of a session after an idle event still shows it running."""
        with self.changed:
            lags, self.status_lags = self.status_lags, False
            return self.record | {"status": "running" if lags else self.status}

    def subscribe(self):
        """A subscriber gets only later events, since a stream has no replay."""
        waiting = queue.SimpleQueue()
        with self.changed:
            self.streams.append(waiting)
        return iter(waiting.get, None)

    def emit(self, kind, **fields):
        event = {"id": new_id("sevt"), "type": kind, "processed_at": self.stamp()}
        event |= fields
        with self.changed:
            self.history.append(event)
            for stream in self.streams:
                stream.put({"type": "ping"})
                # A client's event comes twice: queued, and then processed.
                if kind.startswith("user."):
                    stream.put(event | {"processed_at": None})
                stream.put(event)
        return event

    def drop_streams(self):
        while self.streams:
            self.streams.pop().put(None)

    def delete(self, why):
        with self.changed:
            if why == "expired" and self.revocable:
                id = self.revocable.pop()
                closed = {"custom_tool_use_id": id, "is_error": True}
                self.accept([{"type": "user.custom_tool_result"} | closed])
                return
            self.emit("session.deleted")
            self.drop_streams()
            self.interrupted = True
            self.changed.notify_all()
        self.sandbox.end(why)

    def accept(self, events):
        """A second answer to a call is refused, so that tests can see one."""
        with self.changed:
            if self.status == "terminated":
                raise Refusal(409, "the session has terminated")
            for event in events:
                id = event.get("custom_tool_use_id") or event.get("tool_use_id")
                if id and self.awaited.get(id) != event["type"]:
                    raise Refusal(400, f"{id} does not await a {event['type']}")
                if event["type"] == "user.message" and self.awaited:
                    raise Refusal(400, "the session awaits the results of its calls")
            for event in events:
                if id := event.get("custom_tool_use_id") or event.get("tool_use_id"):
                    del self.awaited[id]
                    self.answers[id] = event
                elif event["type"] == "user.message":
                    self.messages.append(text_in(event))
                    self.status = "running"
                else:
                    self.interrupted = True
            self.changed.notify_all()
            return [self.emit(event["type"], **event) for event in events]

    def wait_until(self, holds):
        self.changed.wait_for(lambda: self.interrupted or holds())
        if self.interrupted:
            raise Interrupted

    def go_idle(self, reason, **more):
        self.status, self.status_lags = "idle", True
        self.emit("session.status_idle", stop_reason={"type": reason} | more)

    def go_on(self):
        self.status = "running"
        self.emit("session.status_running")

    def work(self):
        with self.changed:
            while not self.sandbox.ended and self.status != "terminated":
                try:
                    self.wait_until(lambda: self.messages)
                    self.obey(self.messages.pop(0))
                except (Interrupted, Gone):
                    if self.history[-1]["type"] == "session.deleted":
                        return
                    self.interrupted, self.awaited = False, {}
                    self.go_idle("end_turn")

    def obey(self, message):
        self.go_on()
        results = []
        for request in script_in(message):
            match request[0]:
                case ["think"]:
                    self.emit("span.model_request_start")
                    self.wait_until(lambda: False)
                case ["drop"]:
                    self.drop_streams()
                case ["error", kind, status]:
                    error = {"type": kind, "message": f"planted {kind}"}
                    error["retry_status"] = {"type": status}
                    self.emit("session.error", error=error)
                    if status == "terminal":
                        self.status = "terminated"
                        self.emit("session.status_terminated")
                        return
                case ["stop", reason]:
                    self.go_idle(reason)
                    self.wait_until(lambda: self.messages)
                    self.messages.pop(0)
                    self.go_on()
                case _:
                    results += self.use_tools(request)
        self.ask_model("|".join(results) or message, [])
        self.go_idle("end_turn")

    def permission(self, mode, name):
        """Gives whether the tool is a custom one, and the service's decision on it."""
        for tool in self.agent["tools"]:
            if tool.get("name") == name:
                decisions = {"ask": "ask", "deny": "deny", "unmarked": None}
                return True, decisions.get(mode, "allow")
        for tool in self.agent["tools"]:
            if tool["type"] == TOOLSET and name in OWN_TOOLS:
                own = [each for each in tool["configs"] if each["name"] == name]
                config = own[0] if own else tool["default_config"]
                asks = config["permission_policy"]["type"] == "always_ask"
                if config["enabled"]:
                    return False, "ask" if asks else "allow"
        return False, "deny"

    def ask_model(self, text, lines):
        start = self.emit("span.model_request_start")
        self.emit("agent.message", content=texts(text))
        calls = []
        for mode, name, arguments in lines:
            is_custom, decision = self.permission(mode, name)
            fields = {"name": name, "input": json.loads(arguments)}
            fields |= {"evaluated_permission": decision} if decision else {}
            kind = "agent.custom_tool_use" if is_custom else "agent.tool_use"
            calls.append(self.emit(kind, **fields))
        ended = {"model_request_start_id": start["id"], "model_usage": USAGE}
        self.emit("span.model_request_end", is_error=False, **ended)
        return calls

    def await_answers(self, calls, kind, tells):
        self.awaited = {call["id"]: kind for call in calls}
        while left := list(self.awaited):
            if tells:
                self.go_idle("requires_action", event_ids=left)
            self.wait_until(lambda left=left: len(self.awaited) < len(left))
        if calls and tells:
            self.go_on()

    def use_tools(self, lines):
        mode = lines[0][0]
        calls = self.ask_model("Let me see.", lines)
        self.revocable = [call["id"] for call in calls if mode == "revoke"]
        asked = [call for call in calls if call.get("evaluated_permission") == "ask"]
        self.await_answers(asked, "user.tool_confirmation", mode != "busy")
        allowed = [
            call
            for call in calls
            if call.get("evaluated_permission") != "deny"
            and self.answers.get(call["id"], {}).get("result") != "deny"
        ]
        theirs = [call for call in allowed if call["type"] == "agent.custom_tool_use"]
        self.await_answers(theirs, "user.custom_tool_result", mode != "busy")
        return [
            text_in(self.answers[call["id"]])
            if call in theirs
            else self.close(call, self.perform(call) if call in allowed else "denied")
            for call in calls
        ]

    def close(self, call, text):
        result = {"content": texts(text), "is_error": text == "denied"}
        if call["type"] == "agent.tool_use":
            self.emit("agent.tool_result", tool_use_id=call["id"], **result)
        else:
            self.emit(
                "user.custom_tool_result", custom_tool_use_id=call["id"], **result
            )
        return text

    def perform(self, call):
        """Runs one of the service's own tools, in the session's container."""
        given = call["input"]
        self.changed.release()
        try:
            if call["name"] == "write":
                self.sandbox.write(given["file_path"], given["content"].encode())
                return "written"
            if call["name"] == "read":
                return self.sandbox.read(given["file_path"]).decode()
            done = self.sandbox.run(["sh", "-c", given["command"]])
            return (done.out + done.err).decode().strip() or "(no output)"
        except OSError as error:
            return type(error).__name__
        finally:
            self.changed.acquire()
