"""Fly.io has no SDK in Python. These are the requests of its Go client, written out
from superfly/fly-go at 22d6e518f42d: flaps/flaps{,_apps,_machines,_machines_wait}.go,
and the JSON names in machine_types.go.
"""

import base64
import json
import os
import shlex
import time
import urllib.error
import urllib.request
from unittest import TestCase

DIFFERENCES = {
    "body.command": "Fly's blueprint for warm pools sends an argv, not the client's `cmd`.",
    "query force": "The Machines API reference has this for the client's `kill`.",
    "query metadata.": "The reference has this filter, which the client does not use.",
}
BYTES = bytes(range(256)) * 64
MACHINES = "/apps/sdk/machines"
raises = TestCase().assertRaisesRegex


def send(method, path, body=None, token=None):
    headers = {"Authorization": f"FlyV1 {token or os.environ['FLY_API_TOKEN']}"}
    if body is not None:
        headers["Content-Type"] = "application/json"
        body = json.dumps(body).encode()
    address = f"{os.environ['FLY_FLAPS_BASE_URL']}/v1{path}"
    try:
        request = urllib.request.Request(address, body, headers, method=method)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as failed:
        raise RuntimeError(f"{failed.code} {json.load(failed)['error']}") from None


def create_app(name):
    body = {"name": name, "org_slug": "personal", "network": name, "app_role_id": ""}
    return send("POST", "/apps?wait=true", body)


def launch(name, argv):
    config = {
        "image": "python:3.12-slim",
        "init": {"exec": argv},
        "guest": {"cpu_kind": "shared", "cpus": 1, "memory_mb": 256},
        "metadata": {"owner": "sdk"},
        "auto_destroy": True,
        "restart": {"policy": "no"},
    }
    return send(
        "POST", MACHINES, {"name": name, "config": config, "skip_secrets": False}
    )


def wait(id):
    while True:
        try:
            return send("GET", f"{MACHINES}/{id}/wait?state=started&timeout=60")
        except RuntimeError as error:
            if not str(error).startswith("408"):
                raise


def execute(id, script):
    body = {"cmd": shlex.join(["sh", "-c", script]), "timeout": 10}
    return send("POST", f"{MACHINES}/{id}/exec", body)


def exercise():
    with raises(RuntimeError, "404"):
        send("GET", "/apps/sdk")
    create_app("sdk")
    id = launch("a", ["sleep", "inf"])["id"]
    wait(id)
    assert send("GET", f"{MACHINES}/{id}")["state"] == "started"
    assert execute(id, "whoami; exit 7") == {"stdout": "root\n", "exit_code": 7}
    text = base64.b64encode(BYTES).decode()
    assert execute(id, f"echo {text} | base64 -d > /file; mv /file /moved") == {}
    assert execute(id, "base64 -w0 /moved") == {"stdout": text}
    with raises(RuntimeError, "429"):
        for _ in range(100):
            execute(id, "true")

    brief = launch("b", ["true"])["id"]
    while send("GET", f"{MACHINES}/{brief}")["state"] != "destroyed":
        time.sleep(0.25)
    assert [each["id"] for each in send("GET", MACHINES)] == [id]
    with raises(RuntimeError, "401"):
        send("GET", MACHINES, token="fm2_wrong")
    with raises(RuntimeError, "412"):
        send("DELETE", f"{MACHINES}/{id}?kill=false")
    send("DELETE", f"{MACHINES}/{id}?kill=true")
