"""Daytona's SDK, and for single files the generated client that it is built on."""

from unittest import TestCase

import daytona as sdk

BYTES = bytes(range(256)) * 4096
raises = TestCase().assertRaises


def wanted(name):
    return sdk.CreateSandboxFromSnapshotParams(
        name=name,
        labels={"owner": "a b&c"},
        ttl_minutes=5,
        auto_stop_interval=0,
        auto_delete_interval=0,
        network_block_all=True,
    )


def exercise():
    client = sdk.Daytona()
    boxes = [client.create(wanted(name)) for name in ("a", "b", "c")]
    other = client.create(
        sdk.CreateSandboxFromImageParams(
            image="python:3.12-slim", resources=sdk.Resources(cpu=1, memory=1)
        )
    )
    with raises(sdk.DaytonaConflictError):
        client.create(wanted("a"))

    box = client.get("a")
    done = box.process.exec("echo $A; whoami >&2; exit 7", env={"A": "é"}, timeout=9)
    assert (done.result, done.exit_code) == ("é\ndaytona\n", 7)
    assert box.process.exec("sudo -n mkdir /workspace").exit_code == 0
    with raises(sdk.DaytonaError) as late:
        box.process.exec("sleep 60", timeout=1)
    assert late.exception.status_code == 408

    files = box.fs._api_client
    box.fs.upload_file(BYTES, "new/one")
    files.upload_file("new/two", file=BYTES)
    box.process.exec("cat new/one new/two > moved")
    assert files.download_file("/home/daytona/moved") == BYTES * 2

    box.set_ttl(10)
    listed = client.list(sdk.ListSandboxesQuery(labels={"owner": "a b&c"}))
    assert [each.id for each in listed] == [each.id for each in boxes]
    with raises(sdk.DaytonaAuthenticationError):
        sdk.Daytona(sdk.DaytonaConfig(api_key="wrong")).get("a")
    for each in [*boxes, other]:
        each.delete()
    with raises(sdk.DaytonaNotFoundError):
        client.get("a")
