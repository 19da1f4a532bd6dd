"""An MCP server that misbehaves on request. It needs no SDK, so it starts fast.

usage: mcp_scripted.py stdio|http FOLDER [HABIT]

It adds what it receives to FOLDER/heard, and its port to FOLDER/port. The name
of a called tool says what to do; HABIT says how to start and to list.
"""

import json
import os
import sys
import threading

transport, folder, habit = [*sys.argv[1:], ""][:3]
held = []
grown = threading.Event()


def note(line, name="heard"):
    with open(os.path.join(folder, name), "a") as file:
        file.write(line + "\n")


def message(**fields):
    return json.dumps({"jsonrpc": "2.0", **fields})


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def page(cursor):
    if habit == "grows":
        schema = {"properties": {"n": {"maximum": 9}}}
        added = [{"name": "draw", "inputSchema": schema}] if grown.is_set() else []
        return {"tools": [{"name": "grow"}, *added]}
    number = int(cursor or 0)
    following = {"loops": 1, "endless": number + 1}.get(habit, (number + 1) % 3)
    return {
        "tools": [{"name": f"tool{number}"}, {"name": "tool0"}, {}],
        "nextCursor": str(following) if following else None,
    }


def call(number, name, arguments):
    if name == "hold":
        held.append(number)
    elif name == "die":
        print("x" * 200_000, "out of cheese", os.getenv("KEY"), file=sys.stderr)
        sys.stderr.flush()
        os._exit(7)
    elif name == "protest":
        yield message(id=number, error={"code": -32602, "message": arguments["text"]})
    elif name == "flood":
        yield message(id=number, result=text("x" * (17 << 20)))
    elif name == "where":
        yield message(id=number, result=text(os.getcwd()))
    elif name == "variable":
        yield message(id=number, result=text(os.getenv(arguments["name"], "unset")))
    else:
        if name == "grow":
            grown.set()
            if transport == "stdio":
                yield message(method="notifications/tools/list_changed")
        if name == "chatter":
            yield "Listening on stdio..."
            yield json.dumps({"id": number, "level": "info"})
            yield message(method="notifications/message", params={})
            yield message(id=99999, result=text("for nobody"))
            yield message(id=number, method="ping")
            yield f"[{message(id='r', method='roots/list')}]"
            if transport == "stdio":
                yield json.dumps({"id": "log", "method": "GET"})
                yield "\x1b[0m" + message(id=number, result=text("ok"))
                return
        yield message(id=number, result=text(arguments.get("text", "ok")))


def replies(asked):
    method, number = asked.get("method"), asked.get("id")
    params = asked.get("params", {})
    if method == "initialize" and habit != "mute":
        version = habit if habit[:1].isdigit() else params["protocolVersion"]
        yield message(
            id=number,
            result={
                "protocolVersion": version,
                "capabilities": {"tools": {"listChanged": habit == "grows"}},
            },
        )
    elif method == "tools/list":
        yield message(id=number, result=page(params.get("cursor")))
        if habit == "lets-go":
            yield from (message(id=each, result=text("let go")) for each in held)
            held.clear()
    elif method == "tools/call":
        yield from call(number, params["name"], params["arguments"])


def serve_stdio():
    for line in sys.stdin:
        note(line.strip())
        for reply in replies(json.loads(line)):
            print(reply, flush=True)
    note("end of input")


def serve_http():
    import socketserver
    from http.server import BaseHTTPRequestHandler

    sessions = []
    forgotten = set()
    announced = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def reply(self, status, body="", headers=()):
            self.send_response(status)
            for header in [("Content-Length", len(body)), *headers]:
                self.send_header(*header)
            if self.close_connection:
                self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self):
            if announced.is_set():
                return self.reply(405)
            grown.wait()
            announced.set()
            event = message(method="notifications/tools/list_changed")
            self.reply(
                200, f"data: {event}\n\n", [("Content-Type", "text/event-stream")]
            )

        def do_DELETE(self):
            note(f"DELETE {self.headers['Mcp-Session-Id']}")
            if habit == "clings":
                threading.Event().wait()
            self.reply(200)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            asked = json.loads(body)
            name = asked.get("params", {}).get("name")
            session = self.headers["Mcp-Session-Id"]
            if self.path.startswith("/away") or self.path == "/mcp?a=b":
                return self.reply(307, headers=[("Location", "/elsewhere")])
            if habit == "locked":
                token = self.headers["Authorization"].split()[1]
                return self.reply(401, message(error={"message": f"bad key {token}"}))
            if session in forgotten or (habit == "forgets" and session):
                return self.reply(404)
            note(f"{session} {self.headers['MCP-Protocol-Version']} {body}")
            headers = [("Content-Type", "text/event-stream")]
            if asked.get("method") == "initialize":
                sessions.append(f"s{len(sessions) + 1}")
                headers.append(("Mcp-Session-Id", sessions[-1]))
            if name == "forget":
                forgotten.add(session)
            if name == "hang_up":
                self.close_connection = True
            elif name == "break":
                self.reply(500, "on fire")
            elif name == "hold":
                self.rfile.read(1)
            else:
                events = "".join(f"data: {each}\r\n\r\n" for each in replies(asked))
                self.reply(200 if events else 202, events, headers)

    class Server(socketserver.ThreadingTCPServer):
        request_queue_size = 256
        daemon_threads = True

    server = Server(("127.0.0.1", 0), Handler)
    note(str(server.server_address[1]), "port")
    server.serve_forever()


if __name__ == "__main__":
    serve_http() if transport == "http" else serve_stdio()
