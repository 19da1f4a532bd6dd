"""E2B's SDK. Novita's is a fork of it, and is put through the same steps."""

from unittest import TestCase

BYTES = bytes(range(256)) * 4096
raises = TestCase().assertRaises


def exercise_fork(sdk):
    boxes = [
        sdk.Sandbox.create(
            timeout=60,
            metadata={"owner": "a b&c", "n": str(n)},
            allow_internet_access=False,
        )
        for n in range(3)
    ]
    other = sdk.Sandbox.create()
    box = boxes[0]
    done = box.commands.run("echo $A; whoami >&2", envs={"A": "é"}, cwd="/tmp")
    assert (done.stdout, done.stderr, done.exit_code) == ("é\n", "user\n", 0)
    with raises(sdk.CommandExitException) as failed:
        box.commands.run("mkdir /workspace || exit 7")
    assert failed.exception.exit_code == 7
    with raises(sdk.InvalidArgumentException):
        box.commands.run("true", cwd="/workspace")
    with raises(sdk.TimeoutException):
        box.commands.run("sleep 60", timeout=1)

    box.files.write("new/file", BYTES)
    box.commands.run("mv new/file moved")
    assert box.files.read("/home/user/moved", format="bytes") == BYTES
    with raises(sdk.NotFoundException):
        box.files.read("new/file")

    box.set_timeout(120)
    assert box.get_info().metadata["n"] == "0"
    pages = sdk.Sandbox.list(sdk.SandboxQuery(metadata={"owner": "a b&c"}))
    listed = pages.next_items() + pages.next_items()
    assert [each.sandbox_id for each in listed] == [each.sandbox_id for each in boxes]
    assert not pages.has_next
    with raises(sdk.AuthenticationException):
        sdk.Sandbox.create(api_key="e2b_" + "0" * 40)
    return [*boxes, other]


def delete(sdk, boxes):
    assert all(each.kill() for each in boxes)
    assert not boxes[0].kill()
    with raises(sdk.SandboxException):
        boxes[0].commands.run("true")


def exercise():
    import e2b

    boxes = exercise_fork(e2b)
    assert boxes[0].commands.run("whoami", user="root").stdout == "root\n"
    delete(e2b, [*boxes, e2b.Sandbox.create(idempotency_key="once")])
