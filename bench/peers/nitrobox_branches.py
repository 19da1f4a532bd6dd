"""nitrobox_branches.py ROOT COUNT: prints the milliseconds to make, use and delete a sandbox."""

import sys
import time
from pathlib import Path

import nitrobox.sandbox
from nitrobox import Sandbox, SandboxConfig

# A folder has no image settings, but nitrobox would ask BuildKit and a registry for them.
nitrobox.sandbox._apply_image_defaults = lambda _: None

root, count = sys.argv[1], int(sys.argv[2])
state = Path("nitrobox-state").resolve()
config = SandboxConfig(
    image=root,
    working_dir="/workspace",
    net_isolate=True,
    env_base_dir=str(state / "sandboxes"),
    rootfs_cache_dir=str(state / "cache"),
)
began = time.perf_counter()
for number in range(count):
    sandbox = Sandbox(config, name=f"branch-{number}")
    output, status = sandbox.run(f"echo {number} > part0/new-{number}")
    assert status == 0, output
    sandbox.delete()
print(1000 * (time.perf_counter() - began) / count)
