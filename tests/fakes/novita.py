"""Novita: E2B's protocol under other names, with only the older way to create.

Nothing says that a sandbox has sudo or a root account, so this one has neither.
"""

from .e2b import Protocol
from .sandbox import Image


class Fake(Protocol):
    brand = "Novita"
    key = "sk_novita-5ec7e75ec7e75ec7e7"
    secrets = ("NOVITA_API_KEY",)
    image = Image("user", "/home/user")
    users = ("user",)
    sizes = {}
