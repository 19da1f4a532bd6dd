"""Anthropic's SDK, which is made to check every reply against its own types."""

from unittest import TestCase

NEEDED = ["prepare", "create", "stream", "send", "history", "list", "delete"]
FLOW = """
run_on: anthropic
agents:
  theirs: {workspace_tools: [execute_command]}
  ours: {compute: local}
steps:
  - agent: theirs
    action: 'call bash {"command":"echo one"}'
  - agent: ours
    action: "drop\\ncall execute_command {\\"command\\":\\"echo two\\"}"
"""
DIFFERENCES = {
    "input_schema": "The schemas are those of troupe's own tools.",
    "header x-api-key": "The guide sends the key so, and the SDK as a bearer.",
}

ASKS = {"type": "always_ask"}
TOOLS = [
    {
        "type": "agent_toolset_20260401",
        "default_config": {"enabled": False, "permission_policy": ASKS},
        "configs": [
            {"name": name, "enabled": True, "permission_policy": ASKS}
            for name in ("bash", "read", "write")
        ],
    },
    {
        "type": "custom",
        "name": "ours",
        "description": "Runs with the client.",
        "input_schema": {"type": "object"},
    },
]
SCRIPT = """
call write {"file_path":"a","content":"é"}
call bash {"command":"mv a b; whoami"}
call read {"file_path":"b"}
call ours {}
call glob {"pattern":"*"}
error model_overloaded_error retrying
"""
raises = TestCase().assertRaises


def texts(text):
    return [{"type": "text", "text": text}]


def answer_to(event):
    if event.type == "agent.tool_use" and event.evaluated_permission == "ask":
        kind = "user.tool_confirmation"
        return {"type": kind, "tool_use_id": event.id, "result": "allow"}
    if event.type == "agent.custom_tool_use":
        result = {"content": texts("mine"), "is_error": False}
        kind = "user.custom_tool_result"
        return {"type": kind, "custom_tool_use_id": event.id} | result
    return None


def converse(events, id):
    heard = {}
    with events.stream(id) as stream:
        events.send(id, events=[{"type": "user.message", "content": texts(SCRIPT)}])
        for event in stream:
            heard[event.id] = event
            if answer := answer_to(event):
                events.send(id, events=[answer])
            idle = event.type == "session.status_idle"
            if idle and event.stop_reason.type == "end_turn":
                break
    said = [each for each in heard.values() if each.type == "agent.message"]
    assert said[-1].content[0].text == "written|root|é|mine|denied"
    assert [each.id for each in events.list(id, limit=100)] == list(heard)


def exercise():
    import anthropic

    beta = anthropic.Anthropic(_strict_response_validation=True).beta
    mark = {"name": "check", "metadata": {"made_by": "a check"}}
    config = {"type": "cloud", "networking": {"type": "unrestricted"}}
    place = beta.environments.create(config=config, **mark)
    with raises(anthropic.ConflictError):
        beta.environments.create(config=config, **mark)
    agent = beta.agents.create(model="claude-haiku-5-5", **mark)
    assert [each.id for each in beta.environments.list(limit=100)] == [place.id]
    agents = beta.agents.list(include_archived=True, limit=100)
    assert [each.id for each in agents] == [agent.id]

    changes = {"model": "claude-opus-5-5", "system": "Be brief.", "tools": TOOLS}
    made = [
        beta.sessions.create(
            agent={"type": "agent_with_overrides", "id": agent.id} | changes,
            environment_id=place.id,
            title="check",
            metadata={"n": str(n)},
        ).id
        for n in range(3)
    ]
    listed = beta.sessions.list(agent_id=agent.id, include_archived=True, limit=100)
    assert [each.id for each in listed] == made[::-1]
    events = beta.sessions.events
    converse(events, made[0])

    with events.stream(made[1]) as stream:
        events.send(
            made[1], events=[{"type": "user.message", "content": texts("think")}]
        )
        next(each for each in stream if each.type == "span.model_request_start")
        with raises(anthropic.BadRequestError):
            beta.sessions.delete(made[1])
        events.send(made[1], events=[{"type": "user.interrupt"}])
        next(each for each in stream if each.type == "session.status_idle")
    for id in made[:2]:
        assert beta.sessions.retrieve(id).status == "running"
        assert beta.sessions.retrieve(id).status == "idle"
    for id in made:
        assert beta.sessions.delete(id).id == id
    with raises(anthropic.NotFoundError):
        beta.sessions.delete(made[0])
    with raises(anthropic.AuthenticationError):
        anthropic.Anthropic(api_key="another").beta.sessions.list()
