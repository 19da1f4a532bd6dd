"""Describes a Python function to a model, from its signature and its docstring."""

import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Union

JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


def schema_of(hint: Any) -> dict[str, Any]:
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is Any:
        return {}
    if kind is Annotated:
        notes = [each for each in parts[1:] if isinstance(each, str)]
        return schema_of(parts[0]) | ({"description": notes[0]} if notes else {})
    if kind is Literal:
        return {"enum": list(parts)}
    if kind in (Union, types.UnionType):
        return {"anyOf": [schema_of(each) for each in parts]}
    if kind in (list, Sequence):
        return {"type": "array", "items": schema_of(parts[0] if parts else Any)}
    if kind in (dict, Mapping):
        return {"type": "object"}
    if kind in JSON_TYPES:
        return {"type": JSON_TYPES[kind]}
    raise TypeError(f"a tool's parameters must be JSON's types, not {hint!r}")


def spec_of(name: str, function: Callable[..., object]) -> dict[str, Any]:
    named = [
        each
        for each in inspect.signature(function, eval_str=True).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    properties = {
        each.name: schema_of(Any if each.annotation is each.empty else each.annotation)
        for each in named
    }
    required = [each.name for each in named if each.default is each.empty]
    return {
        "name": name,
        "description": inspect.getdoc(function) or name,
        "parameters": {
            "type": "object",
            "properties": properties,
            "required": required,
        },
    }
