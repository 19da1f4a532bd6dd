"""Checks that the loader and the schema accept every workflow key that 0.1.0 did.

Each entry of workflow_keys.json has a `workflow`, the path of one mapping in it (`at`),
and the `keys` of that mapping, each with values that release 0.1.0 took there without
a warning. The keys under `only_null` were known there, and are tried with null, which
counts as absent. The file is a record of that release, so it is never edited.

usage: TROUPE=PROGRAM workflow_keys.py [unittest's options]
"""

import copy
import json
import unittest
from pathlib import Path

import jsonschema
from harness import UserTest


def workflows():
    for entry in json.loads(Path(__file__).with_suffix(".json").read_text()):
        cases = [{key: v} for key, values in entry["keys"].items() for v in values]
        if "only_null" in entry:
            cases.append(dict.fromkeys(entry["only_null"]))
        for keys in cases:
            mapping = workflow = copy.deepcopy(entry["workflow"])
            for step in entry["at"]:
                mapping = mapping[step]
            mapping.update(keys)
            yield workflow


def linked(schema):
    """Puts each definition in place of its `$ref`, which validates much faster."""
    definitions = {name: {} for name in schema.get("definitions", {})}

    def link(part):
        if isinstance(part, list):
            return [link(each) for each in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return definitions[part["$ref"].removeprefix("#/definitions/")]
        return {key: link(each) for key, each in part.items()}

    for name, definition in definitions.items():
        definition.update(link(schema["definitions"][name]))
    return link(schema)


class WorkflowKeys(UserTest):
    def test_the_loader_takes_every_key_without_a_warning(self):
        self.write("x.yaml", "steps: [action: x]")
        self.write("script", "default: [x]")
        self.write("folder/file", "")
        names = [
            self.write(f"case{number}", workflow).name
            for number, workflow in enumerate(workflows())
        ]
        done = self.troupe("validate", *names)
        self.assertEqual(done.stderr[:3000], "")
        self.assertEqual(done.stdout.splitlines(), [f"{name}: ok" for name in names])

    def test_the_schema_takes_every_key(self):
        schema = json.loads(self.troupe("schema").stdout)
        self.assertEqual(schema["$schema"], "http://json-schema.org/draft-07/schema#")
        fits = jsonschema.Draft7Validator(linked(schema)).is_valid
        self.assertFalse(fits({"steps": [{"run": "x", "no_such_key": 1}]}))
        self.assertEqual([each for each in workflows() if not fits(each)][:10], [])


if __name__ == "__main__":
    unittest.main()
