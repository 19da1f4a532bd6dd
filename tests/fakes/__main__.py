"""python3 -B -m tests.fakes VENDOR: serves one fake on loopback until stdin closes.

It prints one JSON line: `env`, the vendor's own variables that point a client at
it; `secrets`, the names among those that are credentials; and `control`, the
address that control.py describes. Sandboxes are namespaces, so it needs root.
"""

import importlib
import json
import os
import sys

from . import control


def main():
    fake = importlib.import_module(f"tests.fakes.{sys.argv[1]}").Fake()
    greeting = {
        "env": fake.start(),
        "secrets": fake.secrets,
        "control": control.serve(fake),
    }
    print(json.dumps(greeting), flush=True)
    sys.stdin.read()
    for sandbox in fake.live():
        sandbox.end("shut down")
    # Threads that serve open streams would hold up an orderly exit.
    os._exit(0)


main()
