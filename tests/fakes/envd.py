"""The daemon inside an E2B or Novita sandbox: processes over Connect, and files."""

import base64
import json
import os
import selectors
import struct
import threading
from subprocess import DEVNULL, PIPE, TimeoutExpired

from .rest import Refusal, form_parts, parsed, route
from .sandbox import kill
from .web import Reply

ACTIONS = ("exec", "upload", "download")
START = {
    "process!": {"cmd!": str, "args": [str], "envs": {str: str}, "cwd": str},
    "stdin": bool,
    "tag": str,
}
STREAM = {"Content-Type": "application/connect+json"}
LONGEST_ARGUMENT = 128 * 1024


def frame(message, flags=0):
    text = json.dumps(message).encode()
    return struct.pack(">BI", flags, len(text)) + text


def failed_stream(code, message):
    """Connect reports a stream's failure in its last frame, under a 200."""
    return Reply(200, frame({"error": {"code": code, "message": message}}, 2), STREAM)


def end_event(status):
    """As in all protobuf JSON, a zero or false field is left out."""
    if status == 0:
        return {"exited": True, "status": "exit status 0"}
    said = f"exit status {status}" if status > 0 else "signal: killed"
    ended = {"exitCode": max(status, -1), "status": said, "error": said}
    return ended | ({"exited": True} if status > 0 else {})


def kill_when_late(process, seconds, late):
    """envd's timeout kills one process, and not its children."""
    try:
        process.wait(seconds)
    except TimeoutExpired:
        late.set()
        kill(process)


def events(sandbox, process, late):
    """Hanging up does not kill the command, and `end` waits for both pipes."""
    yield frame({"event": {"start": {"pid": process.pid}}})
    yield frame({"event": {"keepalive": {}}})
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, "stdout")
        pipes.register(process.stderr, selectors.EVENT_READ, "stderr")
        while pipes.get_map() and not late.is_set():
            for pipe, _ in pipes.select(1):
                if data := os.read(pipe.fd, 32768):
                    text = base64.b64encode(data).decode()
                    yield frame({"event": {"data": {pipe.data: text}}})
                else:
                    pipes.unregister(pipe.fileobj)
    status = process.wait()
    if sandbox.ended:
        raise ConnectionAbortedError
    if late.is_set():
        yield failed_stream("deadline_exceeded", "context deadline exceeded").body
        return
    yield frame({"event": {"end": end_event(status)}})
    yield frame({}, 2)


class Daemon:
    """Adds envd's routes to a `RestService` that has a `brand` and `users`."""

    def addressed(self, request):
        """Gives the sandbox that the proxy would pass this request to."""
        sandbox = self.sandboxes.get(request.headers[f"{self.brand}-Sandbox-Id"])
        if not sandbox or request.headers[f"{self.brand}-Sandbox-Port"] != "49983":
            raise Refusal(400, "invalid sandbox id or port")
        if sandbox.ended:
            raise self.injected("gone")
        token = sandbox.details.get("token")
        if token and request.headers["X-Access-Token"] != token:
            raise Refusal(401, "unauthorized access, please provide a valid token")
        return sandbox

    def user_of(self, request):
        name = request.query.get("username")
        if basic := request.headers["Authorization"]:
            name = base64.b64decode(basic.removeprefix("Basic ")).decode().rstrip(":")
        return name or self.image.user

    @route("exec", "POST", "/process.Process/Start")
    def start_process(self, request):
        sandbox, body = self.addressed(request), request.body
        if request.headers["Content-Type"] != STREAM["Content-Type"]:
            raise Refusal(415, "unsupported media type")
        if body[:5] != struct.pack(">BI", 0, max(len(body) - 5, 0)):
            raise Refusal(400, "the body is not one frame")
        request.entry["body"] = body[5:].decode(errors="replace")
        start = parsed(body[5:], START)
        wanted, user = start["process"], self.user_of(request)
        argv, cwd = [wanted["cmd"], *wanted.get("args", [])], wanted.get("cwd")
        if user not in self.users:
            return failed_stream("unauthenticated", f"invalid username: '{user}'")
        if cwd and not sandbox.is_folder(cwd):
            return failed_stream("invalid_argument", f"cwd '{cwd}' does not exist")
        if any(len(word.encode()) >= LONGEST_ARGUMENT for word in argv):
            return failed_stream("invalid_argument", "argument list too long")
        process = sandbox.spawn(
            argv,
            user=user,
            cwd=cwd,
            env=wanted.get("envs"),
            stdin=PIPE if start.get("stdin", True) else DEVNULL,
        )
        late = threading.Event()
        if limit := int(request.headers.get("Connect-Timeout-Ms", 0)):
            watch = (process, limit / 1000, late)
            threading.Thread(target=kill_when_late, args=watch, daemon=True).start()
        return Reply(200, events(sandbox, process, late), STREAM)

    def file_user(self, request):
        if (user := self.user_of(request)) not in self.users:
            raise Refusal(401, f"error looking up user '{user}'")
        return user

    @route("download", "GET", "/files")
    def download(self, request):
        sandbox, user = self.addressed(request), self.file_user(request)
        try:
            return sandbox.read(request.query.get("path", ""), user)
        except FileNotFoundError as error:
            raise Refusal(404, str(error)) from None
        except OSError as error:
            raise Refusal(400, str(error)) from None

    @route("upload", "POST", "/files")
    def upload(self, request):
        sandbox, user = self.addressed(request), self.file_user(request)
        written = []
        for name, filename, data in form_parts(request):
            if name != "file":
                continue
            path = request.query.get("path") or filename
            try:
                sandbox.write(path, data, user)
            except OSError as error:
                raise Refusal(500, str(error)) from None
            written.append({"name": path.split("/")[-1], "type": "file", "path": path})
        return written
