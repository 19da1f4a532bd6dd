"""A sandbox that really runs commands, in mount and PID namespaces of its own."""

import contextlib
import ctypes
import os
import signal
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CAPABILITIES = "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid"
LIBC = ctypes.CDLL(None, use_errno=True)


class Gone(Exception):
    """The sandbox has ended."""


@dataclass(frozen=True)
class Image:
    """Says who commands run as. No image has a /workspace, and only root can make one."""

    user: str = "root"
    home: str = "/root"
    sudo: bool = False


@dataclass
class Outcome:
    status: int  # A negative status is the signal that ended the command.
    out: bytes
    err: bytes
    timed_out: bool


def join_pid_namespace(descriptor):
    if LIBC.setns(descriptor, 0) != 0:
        raise OSError(ctypes.get_errno(), "setns")


def kill(process, number=signal.SIGKILL, group=False):
    """Signals a process of `Sandbox.spawn`, or its group, unless it has gone."""
    with contextlib.suppress(ProcessLookupError):
        if group:
            os.killpg(process.pid, number)
        else:
            process.send_signal(number)


class Sandbox:
    """`details` is the vendor's own record. `ended` is why it ended, or None."""

    def __init__(self, id, image, name="", labels=None, env=None, network=True):
        self.id, self.image, self.name, self.network = id, image, name, network
        self.labels, self.env = dict(labels or {}), dict(env or {})
        self.details = {}
        self.allowed = []
        self.created = self.deadline = None
        self.renewals = 0
        self.foreign = False
        self.ended = None
        self._lock = threading.Lock()
        self._holder = None

    def _start(self):
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "--pid", "--ipc", "--uts", "--fork"]
            + ([] if self.network else ["--net"])
            + ["sh", Path(__file__).with_name("image.sh")]
            + [self.image.user, self.image.home, "yes" if self.image.sudo else "no"],
            stdin=PIPE,
            stdout=PIPE,
            env={"PATH": PATH},
            start_new_session=True,
        )
        if self._holder.stdout.readline() != b"ready\n":
            self.ended = "failed to start"
            raise RuntimeError("a fake sandbox needs root, and overlayfs")

    def spawn(self, argv, *, user=None, cwd=None, env=None, **streams):
        """Starts `argv` in a session of its own, and gives its `Popen`.

        Its pid is the command's own. Unless `streams` says otherwise it has no
        input, and a pipe for each output. Raises `Gone`.
        """
        user = user or self.image.user
        uid, home = (0, "/root") if user == "root" else (1000, self.image.home)
        variables = {"PATH": PATH, "HOME": home, "USER": user} | self.env | (env or {})
        with self._lock:
            if self.ended:
                raise Gone(self.ended)
            if not self._holder:
                self._start()
            spaces = f"/proc/{self._holder.pid}/ns"
            command = (
                ["nsenter", f"--target={self._holder.pid}", "-m", "-i", "-u", "-n"]
                + ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
                + [f"--bounding-set={CAPABILITIES}", "--inh-caps=-all"]
                + ["env", "-i", "--default-signal", f"--chdir={cwd or home}", "--"]
                + [f"{name}={text}" for name, text in variables.items()]
                + list(argv)
            )
            # nsenter would fork to join the PID namespace, and hide the command's pid.
            with (
                open("/proc/self/ns/pid") as ours,
                open(f"{spaces}/pid_for_children") as theirs,
            ):
                join_pid_namespace(theirs.fileno())
                try:
                    process = subprocess.Popen(
                        command,
                        env={"PATH": PATH},
                        start_new_session=True,
                        **{"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE} | streams,
                    )
                finally:
                    join_pid_namespace(ours.fileno())
        # A namespace cannot end while one of its processes is unreaped.
        threading.Thread(target=process.wait, daemon=True).start()
        return process

    def run(self, argv, *, input=b"", timeout=None, **options):
        """Waits until both outputs close. A timeout kills the process group."""
        process = self.spawn(argv, stdin=PIPE, **options)
        try:
            out, err = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as late:
            kill(process, group=True)
            return Outcome(process.wait(), late.stdout or b"", late.stderr or b"", True)
        if self.ended:
            raise Gone(self.ended)
        return Outcome(process.returncode, out, err or b"", False)

    def read(self, path, user=None):
        """A relative path starts at the user's home. Raises the fitting `OSError`."""
        return self._file_call('exec cat -- "$0"', path, b"", user)

    def write(self, path, data, user=None):
        """Makes missing parents, as `read` finds them."""
        script = 'mkdir -p -- "$(dirname -- "$0")" && exec cat >"$0"'
        self._file_call(script, path, data, user)

    def is_folder(self, path):
        return self.run(["test", "-d", path]).status == 0

    def _file_call(self, script, path, data, user):
        done = self.run(["sh", "-c", script, path], input=data, user=user)
        if done.status == 0:
            return done.out
        said = done.err.decode(errors="replace").strip()
        for text, error in (
            ("No such file", FileNotFoundError),
            ("Is a directory", IsADirectoryError),
            ("Permission denied", PermissionError),
        ):
            if text in said:
                raise error(said)
        raise OSError(said)

    def end(self, why="deleted"):
        """Returns once every process in the sandbox has died. It is safe to repeat."""
        with self._lock:
            self.ended = self.ended or why
            if self._holder:
                self._holder.stdin.close()
                self._holder.wait()
                self._holder.stdout.close()
