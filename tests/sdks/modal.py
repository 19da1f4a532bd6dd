"""Modal's SDK."""

from unittest import TestCase

DIFFERENCES = {
    "x-modal-libmodal-version": "troupe calls as the Go SDK does, in its client.go.",
    "SandboxListV2: body.app_id": "So does the Go SDK, in its sandbox.go.",
}
BYTES = bytes(range(256)) * 4096
raises = TestCase().assertRaises


def exercise():
    import modal

    app = modal.App.lookup("checks", create_if_missing=True)
    image = modal.Image.from_registry("python:3.12-slim", force_build=True)

    def create(*command, **settings):
        return modal.Sandbox.create(*command, **{"app": app, "image": image} | settings)

    boxes = [
        create("sleep", "60", name=f"box-{n}", tags={"owner": "me"}, idle_timeout=60)
        for n in range(3)
    ]
    other = create(block_network=True, cpu=(1, 1), memory=(256, 256))
    with raises(modal.exception.AlreadyExistsError):
        create(name="box-0")
    with raises(modal.exception.ImageBuildError):
        create(image=modal.Image.from_registry("missing.invalid/image"))

    box = boxes[0]
    process = box.exec(
        "sh", "-c", "pwd; whoami >&2; exit 7", workdir="/tmp", timeout=60
    )
    assert (process.stdout.read(), process.stderr.read()) == ("/tmp\n", "root\n")
    assert process.wait() == 7
    assert box.exec("sh", "-c", "kill -9 $$").wait() == 137
    process = box.exec("cat", text=False)
    for piece in (BYTES, b"end"):
        process.stdin.write(piece)
        process.stdin.drain()
    process.stdin.write_eof()
    process.stdin.drain()
    assert process.stdout.read() == BYTES + b"end"

    box.filesystem.write_bytes(BYTES, "/new/file")
    assert box.exec("mv", "/new/file", "/moved").wait() == 0
    assert box.filesystem.read_bytes("/moved") == BYTES

    listed = [each.object_id for each in modal.Sandbox.list(tags={"owner": "me"})]
    assert listed == [each.object_id for each in reversed(boxes)]
    with raises(modal.exception.AuthError):
        modal.App.lookup("checks", client=modal.Client.from_credentials("ak-", "as-"))

    for each in [*boxes, other]:
        each.terminate()
    assert box.poll() == 137
