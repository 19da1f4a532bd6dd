"""What every fake shares, whatever its transport: sandboxes, faults and a log."""

import base64
import re
import threading
import time
import uuid
from dataclasses import dataclass

from .sandbox import Image, Sandbox

FAULT_KINDS = ("429", "500", "quota", "lose_reply", "cut_stream", "hold_reply")


@dataclass
class Fault:
    match: str
    kind: str
    times: int = 1
    skip: int = 0


class Service:
    """A vendor's module has a subclass named `Fake`.

    So that one test fits every vendor, each call is logged under an action: create,
    get, list, renew, delete, exec, upload and download where they fit, else any word.
    """

    image = Image()
    secrets = ()  # These variables of `start` are credentials.
    page_size = 2  # Pages are small, to catch a client that reads only the first.
    longest_call = 30  # A service that drops a long call does so after these seconds.

    def __init__(self):
        self.lock = threading.RLock()
        self.sandboxes = {}  # The keys are ids, oldest first. Ended sandboxes stay.
        self.requests = []
        self.faults = []
        self._skipped = 0
        threading.Thread(target=self._keep_deadlines, daemon=True).start()

    def start(self):
        """Starts listening, and gives the variables that point a client here."""
        raise NotImplementedError

    def now(self):
        return time.time() + self._skipped

    def advance(self, seconds):
        self._skipped += seconds
        self._expire_overdue()

    def create(self, id=None, lifetime=None, **settings):
        """`settings` are those of `Sandbox`. It expires after `lifetime` seconds."""
        sandbox = Sandbox(id or uuid.uuid4().hex[:20], self.image, **settings)
        sandbox.created = self.now()
        if lifetime is not None:
            sandbox.deadline = sandbox.created + lifetime
        with self.lock:
            self.sandboxes[sandbox.id] = sandbox
        return sandbox

    def create_foreign(self):
        """Makes a sandbox that belongs to another program in the same account."""
        return self.create(name=f"other-{len(self.sandboxes)}", labels={"app": "other"})

    def renew(self, sandbox, lifetime):
        sandbox.deadline = self.now() + lifetime
        sandbox.renewals += 1

    def expire(self, sandbox):
        sandbox.end("expired")

    def live(self):
        with self.lock:
            return [each for each in self.sandboxes.values() if not each.ended]

    def page(self, items, token=None, limit=None):
        """Gives one page of sandboxes, and the token of the next or None.

        Raises `ValueError` for a token that it did not give. A token names a
        sandbox, so deleting while paging skips nothing.
        """
        order = list(self.sandboxes)
        start = order.index(base64.b64decode(token).decode()[3:]) if token else 0
        rest = [each for each in items if order.index(each.id) >= start]
        size = min(limit or self.page_size, self.page_size)
        if len(rest) <= size:
            return rest, None
        # The prefix puts a "+" in the token, which a client must escape in a query.
        return rest[:size], base64.b64encode(b">>>" + rest[size].id.encode()).decode()

    def admit(self, action, method, path, **more):
        """Logs a call, and gives its entry. Its `fault` is the kind to act out, or None.

        429, 500 and quota refuse the call. The others perform it, and then drop the
        connection before the reply, drop it midway, or never answer.
        """
        entry = {"action": action, "method": method, "path": path, "fault": None}
        entry |= {"at": self.now(), "status": None} | more
        with self.lock:
            self.requests.append(entry)
            for fault in self.faults:
                if fault.times and re.search(fault.match, f"{action} {method} {path}"):
                    if fault.skip:
                        fault.skip -= 1
                        continue
                    fault.times -= 1
                    entry["fault"] = fault.kind
                    break
        return entry

    def _expire_overdue(self):
        for sandbox in self.live():
            if sandbox.deadline is not None and sandbox.deadline <= self.now():
                self.expire(sandbox)

    def _keep_deadlines(self):
        while True:
            time.sleep(0.1)
            self._expire_overdue()
