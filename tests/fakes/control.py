"""The port through which a test looks into a fake, and breaks it.

GET  /sandboxes  those that are alive; with ?all, those that have ended too
GET  /requests   every call so far; with ?brief, without headers and bodies
POST /faults     {match, kind, times, skip}: `match` is a pattern to search for in
                 "ACTION METHOD PATH", `skip` lets so many matches pass first, and
                 a `times` of -1 is for ever. See `Service.admit` for the kinds.
POST /heal       drops the faults that are left
POST /expire     every sandbox meets its expiry now
POST /advance    {seconds}: moves the service's clock on
POST /foreign    {count}: makes sandboxes that belong to another program
POST /longest_call {seconds}: sets `Service.longest_call`
"""

import json

from . import web
from .service import FAULT_KINDS, Fault
from .web import Reply


def describe(fake, sandbox):
    shown = ("id", "name", "labels", "env", "network", "renewals", "foreign", "ended")
    shown += ("allowed",)
    left = None if sandbox.deadline is None else sandbox.deadline - fake.now()
    times = {"deadline": sandbox.deadline, "expires_in": left}
    return {name: getattr(sandbox, name) for name in shown} | times


def answer(fake, request):
    given = json.loads(request.body or "{}")
    match request.method, request.path:
        case "GET", "/sandboxes":
            chosen = fake.sandboxes.values() if "all" in request.query else fake.live()
            return Reply(200, [describe(fake, each) for each in list(chosen)])
        case "GET", "/requests":
            hidden = ("headers", "body") if "brief" in request.query else ()
            entries = [
                {name: item for name, item in dict(entry).items() if name not in hidden}
                for entry in list(fake.requests)
            ]
            return Reply(200, entries)
        case "POST", "/faults" if str(given["kind"]) in FAULT_KINDS:
            fake.faults.append(Fault(**given | {"kind": str(given["kind"])}))
        case "POST", "/heal":
            fake.faults = []
        case "POST", "/expire":
            for sandbox in fake.live():
                fake.expire(sandbox)
        case "POST", "/advance":
            fake.advance(given["seconds"])
        case "POST", "/longest_call":
            fake.longest_call = given["seconds"]
        case "POST", "/foreign":
            for _ in range(given["count"]):
                fake.create_foreign().foreign = True
        case _:
            return Reply(400, {"error": "not a control call"})
    return Reply(200, {})


def serve(fake):
    return web.listen(lambda request: answer(fake, request))
