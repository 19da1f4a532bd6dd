"""Novita's SDK."""

from novita_sandbox import core

from .e2b import delete, exercise_fork


def exercise():
    delete(core, exercise_fork(core))
