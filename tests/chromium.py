"""Drives a headless Chromium over a pipe, in a network namespace of its own."""

import json
import os
import select
import signal
import subprocess

TIMEOUT_SECONDS = 120
KEY_CODES = {"Enter": 13, "End": 35, "ArrowLeft": 37, "ArrowRight": 39, "ArrowDown": 40}


class Chromium:
    def __init__(self, folder):
        self.log = folder / "chromium.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["unshare", "--map-root-user", "--net"]
                # Chromium reads commands from descriptor 3, and answers on 4.
                + ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", "chromium"]
                + ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run"]
                + ["--remote-debugging-pipe", f"--user-data-dir={folder}/profile"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={"PATH": os.environ["PATH"], "HOME": str(folder)},
                start_new_session=True,
            )
        self.unread = b""
        self.events = []
        self.sent = 0
        self.session = None
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ["Page", "Runtime", "Network", "Log"]:
            self.call(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], TIMEOUT_SECONDS)
            more = ready and os.read(ready[0].fileno(), 1 << 20)
            if not more:
                raise RuntimeError(f"Chromium does not answer: {self.log.read_text()}")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params}
        self.process.stdin.write(json.dumps(request | (self.session or {})).encode())
        self.process.stdin.write(b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.sent:
            pass
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, page, width=1440, height=900, scheme="light"):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        for address in ["about:blank", page.as_uri()]:
            self.events.clear()
            self.call("Page.navigate", url=address)
            while not self.seen("Page.loadEventFired"):
                self.receive()
        self.settle()

    def evaluate(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(
                f"{script}: {answer['result']} {self.console_messages()}"
            )
        return answer["result"].get("value")

    def settle(self):
        self.evaluate(
            "new Promise(go => requestAnimationFrame(() => requestAnimationFrame(go)))"
        )

    def each(self, selector, expression="it.textContent"):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map(it => {expression})")

    def text(self, selector):
        return "\n".join(self.each(selector, "it.innerText"))

    def click(self, selector):
        found = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{found}.scrollIntoView({{block: 'center'}})")
        self.settle()
        box = self.evaluate(f"{found}.getBoundingClientRect().toJSON()")
        for kind in ["mousePressed", "mouseReleased"]:
            self.call(
                "Input.dispatchMouseEvent",
                type=kind,
                x=box["x"] + box["width"] / 2,
                y=box["y"] + box["height"] / 2,
                button="left",
                clickCount=1,
            )
        self.settle()

    def press(self, *keys):
        for key in keys:
            code = KEY_CODES.get(key, 0)
            for kind in ["keyDown", "keyUp"]:
                self.call(
                    "Input.dispatchKeyEvent",
                    type=kind,
                    key=key,
                    windowsVirtualKeyCode=code,
                )
        self.settle()

    def type(self, text):
        self.call("Input.insertText", text=text)
        self.settle()

    def requests(self):
        sent = self.seen("Network.requestWillBeSent")
        return [each["request"]["url"] for each in sent]

    def console_messages(self):
        """Gives all that reached the console, refusals by the page's policy too."""
        kinds = [
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
        ]
        return [each for kind in kinds for each in self.seen(kind)]
