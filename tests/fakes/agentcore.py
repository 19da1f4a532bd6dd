"""AWS Bedrock AgentCore's Code Interpreter.

Where the vendor promises nothing, this does the worst: a session runs one call at a
time, and output is text as a terminal would show it, with CRLF.
"""

import base64
import binascii
import json
import re
import struct
import threading
import zlib

from . import sigv4
from .rest import Refusal, RestService, check, json_body, route, timestamp
from .sandbox import Gone, Image
from .web import Reply

KEY_ID, SECRET = "ASIAFAKEFAKEFAKEFAKE", "5ec7e7/5ec7e7+5ec7e75ec7e75ec7e75ec7e7ab"
SESSION_TOKEN, REGION = "token/5ec7e7+5ec7e75ec7e7==", "eu-west-1"
INTERPRETER = "aws.codeinterpreter.v1"
SESSION_HEADER = "x-amzn-code-interpreter-session-id"
CLIENT_TOKEN = re.compile("(?=.{33,256}$)[a-zA-Z0-9](-*[a-zA-Z0-9])*")
NEW_SESSION = {
    "name": re.compile(".{1,100}"),
    "sessionTimeoutSeconds": range(1, 28801),
    "clientToken": CLIENT_TOKEN,
}
LIST = {
    "maxResults": range(1, 101),
    "nextToken": str,
    "status": ("READY", "TERMINATED"),
}
TOOLS = {
    "executeCommand": {"command!": str},
    "writeFiles": {"content!": [{"path!": str, "text": str, "blob": str}]},
    "readFiles": {"paths!": [str]},
}
EXCEPTIONS = {
    400: "ValidationException",
    402: "ServiceQuotaExceededException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    409: "ConflictException",
    429: "ThrottlingException",
    500: "InternalServerException",
}


def event(kind, name, payload):
    """Encodes one message of an event stream. `kind` is event or exception."""
    fields = {
        f":{kind}-type": name,
        ":content-type": "application/json",
        ":message-type": kind,
    }
    headers = b"".join(
        bytes([len(key)])
        + key.encode()
        + struct.pack(">BH", 7, len(text))
        + text.encode()
        for key, text in fields.items()
    )
    body = json.dumps(payload).encode()
    message = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message += struct.pack(">I", zlib.crc32(message)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def text_result(text, failed=False):
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def relative(path):
    if path.startswith("/") or ".." in path.split("/"):
        raise PermissionError("Invalid file path: potential path traversal detected")
    return path


def execute_command(session, command):
    done = session.run(["sh", "-c", command])
    out, err = (
        each.decode(errors="replace").replace("\n", "\r\n")
        for each in (done.out, done.err)
    )
    ended = {"stdout": out, "stderr": err, "exitCode": done.status}
    return text_result(out + err, done.status != 0) | {"structuredContent": ended}


def write_files(session, content):
    for file in content:
        data = file.get("text", "").encode()
        if "blob" in file:
            data = base64.b64decode(file["blob"], validate=True)
        session.write(relative(file["path"]), data)
    return text_result(f"Successfully wrote all {len(content)} files")


def read_files(session, paths):
    def resource(path):
        blob = base64.b64encode(session.read(relative(path))).decode()
        return {"type": "blob", "uri": f"file:///{path}", "blob": blob}

    content = [{"type": "resource", "resource": resource(path)} for path in paths]
    return {"content": content, "isError": False}


PERFORM = {
    "executeCommand": execute_command,
    "writeFiles": write_files,
    "readFiles": read_files,
}


class Fake(RestService):
    image = Image("tools", "/opt/amazon/tools/var")
    secrets = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")

    def start(self):
        return {
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": SESSION_TOKEN,
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL_BEDROCK_AGENTCORE": self.listen(),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def action_of(self, request, routed):
        """All tools share one route, so the body says which action a call is."""
        for tool, action in (b"writeFiles", "upload"), (b"readFiles", "download"):
            if routed == "exec" and re.search(rb'"name": ?"%s"' % tool, request.body):
                return action
        return routed

    def authenticate(self, request, action):
        wrong = sigv4.objection(request, KEY_ID, SECRET, REGION, "bedrock-agentcore")
        if request.headers["X-Amz-Security-Token"] != SESSION_TOKEN:
            wrong = "The security token included in the request is invalid."
        if wrong:
            raise Refusal(403, wrong)
        if request.path.split("/")[2] != INTERPRETER:
            raise Refusal(404, "Code interpreter not found")

    def error(self, refusal, action):
        kind, said = EXCEPTIONS[refusal.status], {"message": refusal.message}
        if refusal.status == 429 and action == "exec":
            return self.stream(event("exception", "t" + kind[1:], said))
        return Reply(refusal.status, said, {"x-amzn-ErrorType": f"{kind}:http://aws/"})

    def injected(self, kind):
        if kind == "429":
            return Refusal(429, "Rate exceeded")
        return super().injected(kind)

    @staticmethod
    def stream(message):
        """Sends the message in chunks that end inside its prelude and its payload."""
        chunks = iter([message[:7], message[7:-9], message[-9:]])
        return Reply(
            200, chunks, {"Content-Type": "application/vnd.amazon.eventstream"}
        )

    def found(self, id):
        if id not in self.sandboxes:
            raise Refusal(404, f"Session {id} not found")
        return self.sandboxes[id]

    def shown(self, session):
        return {
            "codeInterpreterIdentifier": INTERPRETER,
            "sessionId": session.id,
            "name": session.name,
            "status": "TERMINATED" if session.ended else "READY",
            "createdAt": timestamp(session.created),
            "lastUpdatedAt": timestamp(self.now()),
        }

    @route("create", "PUT", "/code-interpreters/{}/sessions/start")
    def start_session(self, request, _):
        wanted = json_body(request, NEW_SESSION)
        token = wanted.get("clientToken")
        with self.lock:
            for earlier in self.sandboxes.values():
                if token and earlier.details.get("clientToken") == token:
                    return self.shown(earlier)
            session = self.create(
                lifetime=wanted.get("sessionTimeoutSeconds", 900),
                name=wanted.get("name", "session"),
                network=False,
            )
            session.details = wanted | {"turn": threading.Lock()}
        return self.shown(session)

    @route("get", "GET", "/code-interpreters/{}/sessions/get")
    def get_session(self, request, _):
        return self.shown(self.found(request.query.get("sessionId")))

    @route("list", "POST", "/code-interpreters/{}/sessions/list")
    def list_sessions(self, request, _):
        """Sessions that have ended are listed too, unless `status` says otherwise."""
        wanted = json_body(request, LIST)
        chosen = [
            each
            for each in list(self.sandboxes.values())
            if wanted.get("status") in (None, self.shown(each)["status"])
        ]
        page, token = self.page(
            chosen, wanted.get("nextToken"), wanted.get("maxResults")
        )
        more = {"nextToken": token} if token else {}
        return {"items": [self.shown(each) for each in page]} | more

    @route("delete", "PUT", "/code-interpreters/{}/sessions/stop")
    def stop_session(self, request, _):
        if request.body:
            json_body(request, {"clientToken": CLIENT_TOKEN})
        session = self.found(request.query.get("sessionId"))
        if session.ended:
            raise Refusal(409, f"Session {session.id} is already terminated")
        session.end()
        return self.shown(session)

    @route("exec", "POST", "/code-interpreters/{}/tools/invoke")
    def invoke(self, request, _):
        call = json_body(request, {"name!": tuple(TOOLS), "arguments!": dict})
        arguments = check(call["arguments"], TOOLS[call["name"]], "arguments")
        session = self.found(request.headers[SESSION_HEADER])
        if session.ended:
            raise Refusal(400, f"Code interpreter session {session.id} is not active")
        try:
            with session.details["turn"]:
                result = PERFORM[call["name"]](session, **arguments)
        except (OSError, binascii.Error) as error:
            result = text_result(str(error), failed=True)
        except Gone:
            said = {"message": f"Session {session.id} not found"}
            return self.stream(event("exception", "resourceNotFoundException", said))
        return self.stream(event("event", "result", result))
