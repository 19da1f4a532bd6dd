"""LangChain's own checks. The peer is plain `docker exec`."""

import posixpath
import shlex
import subprocess

import langchain_tests.integration_tests as theirs
import pytest
from deepagents.backends.protocol import (
    ExecuteResponse,
    FileDownloadResponse,
    FileUploadResponse,
)
from deepagents.backends.sandbox import BaseSandbox
from targets import IS_PEER, SETTINGS, TARGET, plain_container
from troupe.adapters.deepagents import TroupeSandbox


class DockerExec(BaseSandbox):
    id = "plain"

    def __init__(self, words):
        self.words = words

    def shell(self, script, given=b""):
        return subprocess.run(
            [*self.words(), "sh", "-c", script], input=given, capture_output=True
        )

    def execute(self, command, *, timeout=None):
        done = self.shell(command)
        return ExecuteResponse(
            (done.stdout + done.stderr).decode(errors="replace"), done.returncode
        )

    def upload(self, path, content):
        folder, file = map(shlex.quote, (posixpath.dirname(path), path))
        if (
            not path.startswith("/")
            or self.shell(f"mkdir -p {folder} && cat > {file}", content).returncode
        ):
            return FileUploadResponse(path, "invalid_path")
        return FileUploadResponse(path)

    def download(self, path):
        if not path.startswith("/"):
            return FileDownloadResponse(path, error="invalid_path")
        done = self.shell(f"cat {shlex.quote(path)}")
        if done.returncode:
            return FileDownloadResponse(path, error="file_not_found")
        return FileDownloadResponse(path, done.stdout)

    def upload_files(self, files):
        return [self.upload(*each) for each in files]

    def download_files(self, paths):
        return [self.download(each) for each in paths]


class TestSandbox(theirs.SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self):
        with (
            plain_container() if IS_PEER else TroupeSandbox(TARGET, **SETTINGS) as made
        ):
            yield DockerExec(made) if IS_PEER else made
