"""The router through which Modal runs commands in a sandbox."""

import contextlib
import json
import threading
from subprocess import DEVNULL, PIPE, STDOUT

from grpclib import Status

from .rpc import require, rpc
from .sandbox import Gone, kill

FILE_TOOL = "/__modal/.bin/modal-sandbox-fs-tools"
FILE_SCRIPTS = {
    "ReadFile": 'exec cat -- "$0"',
    "WriteFile": 'mkdir -p -- "$(dirname -- "$0")" && exec cat >"$0"',
}


def with_file_tool(arguments):
    """The SDK moves files with a program of Modal's, which a shell stands in for."""
    if arguments[0] != FILE_TOOL:
        return arguments
    [(name, given)] = json.loads(arguments[1]).items()
    return ["sh", "-c", FILE_SCRIPTS[name], given["path"]]


class Output:
    """Keeps a stream, so that it can be read again from any offset."""

    def __init__(self, pipe):
        self.data, self.open, self.changed = (
            bytearray(),
            bool(pipe),
            threading.Condition(),
        )
        if pipe:
            threading.Thread(target=self._gather, args=[pipe], daemon=True).start()

    def _gather(self, pipe):
        with pipe:
            while self.open:
                more = pipe.read1(65536)
                with self.changed:
                    self.data += more
                    self.open = bool(more)
                    self.changed.notify_all()

    def chunk(self, offset):
        """Waits for bytes past `offset` and gives some, or none at the end."""
        with self.changed:
            self.changed.wait_for(lambda: len(self.data) > offset or not self.open)
            return bytes(self.data[offset : offset + 65536])


class Exec:
    def __init__(self, sandbox, asked):
        self.sandbox, self.written, self.lock = sandbox, 0, threading.Lock()
        self.process = sandbox.spawn(
            with_file_tool(asked.command_args),
            cwd=asked.workdir or "/",
            env=dict(asked.env),
            stdin=PIPE,
            stdout=(DEVNULL, PIPE)[asked.stdout_config],
            stderr=(DEVNULL, PIPE, STDOUT)[asked.stderr_config],
        )
        self.outputs = Output(self.process.stdout), Output(self.process.stderr)

    def write(self, offset, data, eof):
        """What was written before is skipped, so a write may be repeated."""
        with self.lock:
            refusal = Status.FAILED_PRECONDITION
            require(offset <= self.written, "the offset leaves a gap", refusal)
            if data := data[self.written - offset :]:
                require(not self.process.stdin.closed, "stdin is closed", refusal)
                with contextlib.suppress(BrokenPipeError):
                    self.process.stdin.write(data)
                    self.process.stdin.flush()
                self.written += len(data)
            if eof:
                self.close()

    def close(self):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()


class Router:
    """`modal.Fake` inherits these calls, and sets `call.sandbox` before each."""

    def exec_of(self, asked, call):
        found = call.sandbox.details["execs"].get(asked.exec_id)
        require(found, "exec not found", Status.NOT_FOUND)
        return found

    def note_activity(self, sandbox, change):
        """A sandbox is idle while no exec runs, whatever else does."""
        with self.lock:
            details = sandbox.details
            details["running"] += change
            sandbox.deadline = details["last_moment"]
            if details["idle"] and not details["running"]:
                self.renew(sandbox, min(details["idle"], sandbox.deadline - self.now()))

    def watch(self, command, timeout):
        timer = threading.Timer(timeout, kill, [command.process])
        if timeout:
            timer.start()
        command.process.wait()
        timer.cancel()
        with command.lock:
            command.close()
        self.note_activity(command.sandbox, -1)

    @rpc("exec")
    def TaskExecStart(self, asked, call):
        require(asked.exec_id and asked.command_args, "exec_id and command are needed")
        size = sum(len(each.encode()) for each in asked.command_args)
        require(size <= 65536, "the arguments exceed 65536 bytes")
        require(asked.workdir[:1] in ("", "/"), "workdir must be absolute")
        details = call.sandbox.details
        with details["starting"]:
            if asked.exec_id not in details["execs"]:
                details["execs"][asked.exec_id] = command = Exec(call.sandbox, asked)
                self.note_activity(call.sandbox, 1)
                arguments = [command, asked.timeout_secs]
                threading.Thread(target=self.watch, args=arguments, daemon=True).start()
        return {}

    @rpc("upload")
    def TaskExecStdinWrite(self, asked, call):
        self.exec_of(asked, call).write(asked.offset, asked.data, asked.eof)
        return {}

    @rpc("upload")
    def TaskExecStdinWriteStream(self, asked, call):
        command, offset = self.exec_of(asked.start, call), asked.start.offset
        while more := call.receive():
            command.write(offset, more.data, more.HasField("end"))
            offset += len(more.data)
        return {}

    @rpc("output")
    def TaskExecStdioRead(self, asked, call):
        output = self.exec_of(asked, call).outputs[asked.file_descriptor]
        offset = asked.offset
        while data := output.chunk(offset):
            offset += len(data)
            yield {"data": data}
        if call.sandbox.ended:
            raise Gone

    @rpc("wait")
    def TaskExecWait(self, asked, call):
        status = self.exec_of(asked, call).process.wait()
        if call.sandbox.ended:
            return {"signal": 9, "stop_reason": "TASK_EXEC_STOP_REASON_TASK_SHUTDOWN"}
        return {"signal": -status} if status < 0 else {"code": status}
