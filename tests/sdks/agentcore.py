"""AWS's AgentCore SDK, and under it botocore's signer and event stream reader."""

import os
from unittest import TestCase

import boto3
from bedrock_agentcore.tools.code_interpreter_client import CodeInterpreter
from botocore.exceptions import ClientError

BYTES = bytes(range(256)) * 4096
raises = TestCase().assertRaisesRegex


def result_of(reply):
    (only,) = reply["stream"]
    return only["result"]


def exercise():
    region = os.environ["AWS_REGION"]
    boxes = [CodeInterpreter(region) for _ in range(3)]
    ids = [box.start(name="same", session_timeout_seconds=60) for box in boxes]
    box = boxes[0]
    done = result_of(box.execute_command("printf é; mkdir /workspace || exit 7"))
    assert done["isError"]
    assert done["structuredContent"]["stdout"] == "é"
    assert done["structuredContent"]["exitCode"] == 7

    assert not result_of(box.upload_file("new/file", BYTES))["isError"]
    result_of(box.execute_command("mv new/file moved"))
    assert box.download_file("moved") == BYTES
    outside = {"content": [{"path": "/tmp/file", "text": "x"}]}
    assert result_of(box.invoke("writeFiles", outside))["isError"]

    assert box.get_session()["status"] == "READY"
    first = box.list_sessions(status="READY")
    second = box.list_sessions(status="READY", next_token=first["nextToken"])
    assert [each["sessionId"] for each in first["items"] + second["items"]] == ids

    forged = boto3.Session(
        os.environ["AWS_ACCESS_KEY_ID"], "wrong", os.environ["AWS_SESSION_TOKEN"]
    )
    with raises(ClientError, "AccessDeniedException.*signature"):
        CodeInterpreter(region, forged).start()
    with raises(ClientError, "AccessDeniedException.*scoped"):
        CodeInterpreter("us-east-1").start()
    for each in boxes:
        each.stop()
