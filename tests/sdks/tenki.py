"""Tenki's SDK."""

from unittest import TestCase

BYTES = bytes(range(256)) * 4096
raises = TestCase().assertRaises


def exercise():
    import tenki_sandbox as sdk

    client = sdk.Client()
    boxes = [
        client.create(
            name=f"box-{n}", tags=["mine"], max_duration=60, allow_outbound=False
        )
        for n in range(3)
    ]
    other = client.create()
    box = boxes[0]
    done = box.exec(
        "sh", "-c", "echo $A; whoami >&2; exit 7", env={"A": "é"}, timeout=9
    )
    assert (done.stdout, done.stderr, done.exit_code) == ("é\n".encode(), b"tenki\n", 7)
    assert box.exec("sh", "-c", "kill -9 $$").signal == "SIGKILL"
    process = box.start("cat", stdin=BYTES)
    assert process.wait().stdout == BYTES

    box.fs.write_bytes("/home/tenki/file", BYTES)
    box.exec("mv", "file", "moved")
    assert box.fs.read_bytes("/home/tenki/moved") == BYTES
    with raises(sdk.FileNotFoundError):
        box.fs.read_bytes("/home/tenki/file")
    with raises(sdk.SandboxError):
        box.fs.write_bytes("/tmp/file", b"")

    deadline = box.refresh().timeout_at
    box.extend(30)
    assert round((box.refresh().timeout_at - deadline).total_seconds()) == 30
    listed = client.list(tags=["mine"])
    assert [each.id for each in listed] == [each.id for each in boxes]
    with raises(sdk.UnauthorizedError):
        sdk.Client(api_key="tk_wrong").create()
    with raises(sdk.SandboxError):
        client.create(tags=["x" * 33])

    for each in [*boxes, other]:
        each.close()
    assert client.list() == []
    with raises(sdk.SessionTerminatedError):
        box.extend(30)
