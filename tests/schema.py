"""Checks that the JSON Schema of workflow files agrees with the loader.

usage: schema.py TROUPE [unittest's options]
"""

import functools
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jsonschema
import yaml

SOURCE = Path(__file__).resolve().parent.parent
TROUPE = Path(sys.argv.pop(1)).resolve()
SCHEMA = json.loads(subprocess.check_output([TROUPE, "schema"]))


class Yaml12(yaml.SafeLoader):
    """Reads as editors do. To PyYAML's own YAML 1.1, `mode: off` is a boolean."""

    yaml_implicit_resolvers = {}

    def construct_mapping(self, node, deep=False):
        self.flatten_mapping(node)
        return {k.value: self.construct_object(v, deep) for k, v in node.value}


for tag, pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "float": r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
    "merge": "<<",
}.items():
    Yaml12.add_implicit_resolver(
        f"tag:yaml.org,2002:{tag}", re.compile(f"({pattern})$"), None
    )


def linked(part):
    """Puts each definition in place of its `$ref`, which is much faster."""
    if isinstance(part, list):
        return [linked(each) for each in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return DEFINITIONS[part["$ref"].removeprefix("#/definitions/")]
    return {key: linked(each) for key, each in part.items()}


DEFINITIONS = {name: {} for name in SCHEMA["definitions"]}
for name, definition in SCHEMA["definitions"].items():
    DEFINITIONS[name].update(linked(definition))
fits = jsonschema.Draft7Validator(linked(SCHEMA)).is_valid
fits_as_printed = jsonschema.Draft7Validator(SCHEMA).is_valid


def complaints(workflows, launch=None):
    """The loader's errors and warnings, with their hints, for each text or value."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "x.yaml").write_text("steps: [action: x]")
        files = [folder / f"case{number}" for number in range(len(workflows))]
        for file, each in zip(files, workflows):
            file.write_text(each if isinstance(each, str) else json.dumps(each))
        found = {str(file): [] for file in files}
        for first in range(0, len(files), 5000):
            validate(files[first : first + 5000], launch or folder, folder, found)
        return list(found.values())


def validate(files, launch, home, found):
    done = subprocess.run(
        [TROUPE, "validate", *files],
        cwd=launch,
        env={"HOME": home, "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 2), done.stderr[-5000:]
    assert "\ntroupe: and " not in done.stderr, "a report was cut short"
    for file, what, hint in re.findall(
        r"^(/.*?):\d+:\d+: \w+: (.*)\n(?: .*\n)*(?:hint: (.*))?", done.stderr, re.M
    ):
        found.setdefault(file, []).append(f"{what}; {hint}")
    passed = set(done.stdout.splitlines())
    for file in map(str, files):
        if f"{file}: ok" not in passed and not found[file]:
            found[file].append("refused, with no line; ")


def step(keys):
    return {"agents": {"x": {}}, "steps": [{"name": "x", "run": "x"}, keys]}


def within(outer, *path):
    def place(keys):
        for key in reversed(path):
            keys = {key: keys}
        return outer(keys)

    return place


def top(keys):
    return {"includes": "x", **keys}


def agent(keys):
    return {"agents": {"x": keys}, "steps": ["x"]}


def sandbox(keys):
    return {"run_on": "docker", "sandbox": keys, "steps": [RUN]}


RUN = {"run": "x"}
BODIES = [{"action": "x"}, RUN, {"tool": "list_files"}]
LOOPS = [{"over": ["x"], **body} for body in BODIES]

# Each place's definition in the schema, what puts a mapping there, and the smallest
# mappings that load. A key is known at a place if it is known beside any of those.
PLACES = {
    "the top level": (None, top, [{"steps": [{"action": "x"}]}]),
    "workflow": ("workflow", within(top, "workflow"), [{}]),
    "config": ("config", within(top, "config"), [{}]),
    "an agent": ("agent", agent, [{}]),
    "llm": ("model", within(agent, "llm"), [{}]),
    "sandbox": ("sandbox", sandbox, [{}]),
    "packages": ("packages", within(sandbox, "packages"), [{}]),
    "a tool": ("command", within(top, "tools", "x"), [RUN]),
    "an MCP command": ("server", within(top, "mcp", "x"), [{"command": "x"}]),
    "an MCP url": ("server", within(top, "mcp", "x"), [{"url": "${X}", "headers": {}}]),
    "if": ("if", within(step, "if"), [{"condition": "x"}]),
    "approve": ("approve", within(step, "approve"), [{}]),
    "include": ("include", within(step, "include"), [{"recipe": "x"}]),
    "loop": ("loop", within(step, "loop"), LOOPS),
    "repeat": ("repeat", within(step, "repeat"), BODIES),
    "a loop step": ("step", step, [{"loop": {}, **each} for each in LOOPS]),
    "an agent's step": ("step", step, [{"action": "x"}]),
    "a run step": ("step", step, [RUN]),
    "a tool step": ("step", step, [{"tool": "list_files"}]),
    "an include step": ("step", step, [{"include": "x"}]),
    "a parallel step": ("step", step, [{"parallel": [RUN]}]),
    "a route step": ("step", step, [{"route": {"x": RUN}}]),
    "an if step": ("step", step, [{"if": {"condition": "x"}}]),
    "an approve step": ("step", step, [{"approve": "x"}]),
    "a repeat step": ("step", step, [{"repeat": {}, **each} for each in BODIES]),
    "a task": ("step", lambda keys: {"roles": {"x": {"tasks": [keys]}}}, [{}]),
}

# Keys that cannot stand together.
RIVALS = [
    {"steps", "task", "tasks"},
    {"over", "lines", "glob", "from_file", "from_csv"},
    {"action", "task", "run", "tool", "include", "steps", "step"},
]

VALUES = [
    *(True, False, 1, "", "x", "x y"),
    *([], ["x"], [["x"]], [RUN], {}, RUN, {"x": ["x"]}),
]
# On both sides of every limit.
NUMBERS = [-1, 0, 0.005, 0.5, 2, 3, 5, 6, 4096, 4097, 1e7, 2e7, 2e12, "6", "{{x}}"]
WRONG_TYPE = re.compile(
    r"^[^;]*(must (be|map|list)|cannot be '|the key .* supported;|list of words)"
)

BAD_FILES = """
[run: x]
{stepz: [run: x]}
{steps: [{run: x, retries: 2}]}
{steps: [{run: x, expected_output: y}]}
{steps: [{run: x, workspace: private}]}
{steps: [{run: x, skip_on_failure: yes}]}
{steps: [{run: x, skip_on_failure: "true"}]}
{steps: [{run: x, max_retries: "{{n}}"}]}
{steps: [{run: [x, y]}]}
{steps: [{action: x, guardrail: check_it}]}
{steps: [{action: x, output_json: Report}]}
{steps: [{action: x, output_pydantic: Report}]}
{steps: [~]}
{steps: [[run: x]]}
{steps: [{parallel: {run: x}}]}
{steps: [{parallel: [run: x], on_failure: ignore}]}
{steps: [{parallel: [{route: {a: [{if: {condition: x, then: [rnu: x]}}]}}]}]}
{steps: [{if: {condition: x, than: [run: x]}}]}
{steps: [{if: x, run: x}]}
{steps: [{repeat: 3, run: x}]}
{steps: [{loop: {over: [a], paralel: true}, run: x}]}
{steps: [{loop: {over: [a], steps: [{run: x, colour: red}]}}]}
{steps: [run: x], run_on: dokcer}
{steps: [run: x], run_on: none}
{steps: [run: x], tools_run_on: anthropic}
{steps: [run: x], run_on: docker, sandbox: {network: off}}
{steps: [run: x], run_on: docker, sandbox: {env: {A-B: x}}}
{steps: [run: x], run_on: docker, sandbox: {tools: [Read_File]}}
{steps: [run: x], config: {run_on: docker}}
{steps: [run: x], type: job}
{steps: [run: x], tools: [search_web]}
{steps: [run: x], tools: {two words: x}}
{steps: [run: x], tools: {t: {run: x, parameters: {n: {type: int}}}}}
{steps: [run: x], mcp: {s: {command: x, type: sse}}}
{steps: [run: x], llm: {extra_body: {messages: []}}}
{steps: [run: x], process: hierarchical, manager_llm: {modle: x}}
{steps: [run: x], workflow: {planning: true, planning_llm: [x]}}
{steps: [run: x], includes: [{recipe: x, inptu: y}]}
{steps: [a], agents: [{name: a, max_iter: 0}]}
{steps: [a], agents: {a: {run_on: local}}}
{steps: [a], agents: {a: {compute: docker, sandbox: {imgae: x}}}}
{roles: {a: {tasks: {t: {description: x, expected: y}}}}}
""".strip().splitlines()

ODD_FILES = r"""
{Steps: [{RUN: x, stdin: y}], " run_on ": " Docker", sandbox: {Mode: OFF}}
{steps: [{Loop: {over: [a]}, run: x, max_workers: "{{n}}", workspace: Shared}]}
{steps: {run: x, skip_on_failure: tRue, max_retries: " +2.0e0 "}, memory: fAlse}
{steps: [run: x], run_on: native, sandbox: {mode: off, tools: [" list_dir", "", ~]}}
{steps: [{run: 12, description: [x], parallel: ~, if: false, workspace: ~}]}
{steps: [{action: x, run: ~, output_json: '{"type": "object"}', tools: read_file}]}
{steps: [{approve: true, agent: {}}, {route: {1: ~, default: {run: x}}}]}
{steps: [1], agents: {1: {agent: Agent, allow_delegation: false, sandbox: ""}}}
{steps: [&first {run: x, max_retries: 1}, {<<: *first, name: y}]}
{roles: {a: {tasks: {t: x, u: ~}}}, framework: PraisonAI, manager_llm: [unread]}
{steps: [run: x], llm: unused/model, config: {anything: 1}}
{includes: x, tools: {t: {run: x, parameters: {n: {type: [string]}, m: ~}}}}
{includes: x, tools: {t: {run: x, parameters: {type: object, properties: {}, required: []}}}}
""".strip().splitlines()


def parts_of(schema):
    """The schema, and all that applies to the same value."""
    if isinstance(schema, dict):
        yield schema
        inner = [schema.get("then"), schema.get("else")]
        if "$ref" in schema:
            inner.append(SCHEMA["definitions"][schema["$ref"].split("/")[-1]])
        for each in inner + schema.get("allOf", []) + schema.get("anyOf", []):
            yield from parts_of(each)


def schemas_of(place, key):
    name = PLACES[place][0]
    for part in parts_of(SCHEMA["definitions"][name] if name else SCHEMA):
        yield from parts_of(part.get("properties", {}).get(key))
        for pattern, each in part.get("patternProperties", {}).items():
            if re.search(pattern, key):
                yield from parts_of(each)


def suggestions(place, key):
    parts = list(schemas_of(place, key))
    parts += [each for part in parts for each in parts_of(part.get("items"))]
    found = {each for p in parts for each in p.get("enum", []) + p.get("examples", [])}
    return found | {part["default"] for part in parts if "default" in part}


@functools.cache
def words():
    """Every word that either side might take for a key or a name."""
    found = set()
    for file in [*SOURCE.glob("config/*.?pp"), *SOURCE.glob("flows/*.cpp")]:
        found.update(re.findall(r'"([a-z][a-z0-9_-]*)"', file.read_text()))
    for text in re.findall(r'"((?:[^"\\]|\\.)*)"', json.dumps(SCHEMA)):
        if text.startswith("^") or re.fullmatch("[a-z0-9_-]+", text):
            found.update(re.findall("[a-z][a-z0-9_-]+", text))
    return sorted(found)


@functools.cache
def loaders_keys():
    """For each place, the keys that the loader knows, and a mapping that takes each."""
    # A null counts as absent, so a mapping can hold as many words as fit in a report.
    cases = [
        (place, least, words()[first : first + 80])
        for place, (_, _, smallest) in PLACES.items()
        for least in smallest
        for first in range(0, len(words()), 80)
    ]
    files = [PLACES[at][1](dict.fromkeys(keys) | least) for at, least, keys in cases]
    known = {place: {} for place in PLACES}
    for (place, least, keys), said in zip(cases, complaints(files)):
        unknown = re.findall("^unknown key '(.*?)'", "\n".join(said), re.M)
        for key in keys:
            if key not in unknown:
                known[place].setdefault(key, least)
    return known


def workflow_with(place, key, value):
    least = loaders_keys()[place][key]
    rivals = set().union(*(each for each in RIVALS if key in each))
    kept = {name: least[name] for name in least if name not in rivals}
    return PLACES[place][1](kept | {key: value})


@functools.cache
def distinct_keys():
    """Each key that the schema defines once, though many places may take it."""
    first = {}
    for place, keys in loaders_keys().items():
        for key in keys:
            # Any key may stand in `config`.
            if place == "config" and not any(schemas_of(place, key)):
                continue
            defined = key, *map(id, schemas_of(place, key))
            if defined not in first or key in PLACES[place][2][0]:
                first[defined] = place, key
    return list(first.values())


def tried(cases):
    """Each (place, key, value), whether it fits, and what the loader says of it."""
    files = [workflow_with(*case) for case in cases]
    for case, file, said in zip(cases, files, complaints(files)):
        # The schema leaves it to the loader to say which provider takes which setting.
        yield case, fits(file), [each for each in said if "cannot honour" not in each]


def documented_workflows():
    """A block with no step is given one. Scripts and config.yaml are other formats."""
    for file in sorted(SOURCE.glob("examples/**/*.yaml")):
        if not file.name.endswith(".script.yaml"):
            yield file.name, file.read_text()
    for page in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]:
        # Its workflow needs a Python tool, so library/runs.py loads it.
        if page.name == "python.md":
            continue
        for section in re.split("^## ", page.read_text(), flags=re.M):
            if re.match("Scripted models|Defaults and state", section):
                continue
            for block in re.findall("```yaml\n(.*?)```", section, re.S):
                is_whole = re.search(r"^steps:|\btasks:", block, re.M)
                yield page.name, block if is_whole else block + "steps: [run: ls]\n"


class Agreement(unittest.TestCase):
    def assert_none(self, faults):
        if faults:
            self.fail("\n".join(["", *map(str, faults[:40])]))

    def test_the_schema_is_draft_7_and_describes_every_key_that_it_suggests(self):
        jsonschema.Draft7Validator.check_schema(SCHEMA)
        self.assert_none(
            [
                key
                for part in [SCHEMA, *SCHEMA["definitions"].values()]
                for key, each in part.get("properties", {}).items()
                if "description" not in each
            ]
        )

    def test_the_smallest_mapping_at_each_place_passes_both(self):
        files = [put(least) for _, put, each in PLACES.values() for least in each]
        both = zip(files, complaints(files))
        self.assert_none(
            [(file, said) for file, said in both if said or not fits(file)]
        )

    def test_both_know_the_same_keys_at_every_place(self):
        faults = []
        for place, (_, put, smallest) in PLACES.items():
            known = loaders_keys()[place]
            for key in words():
                takes = any(fits(put({key: None, **least})) for least in smallest)
                if takes != (key in known):
                    side = "schema" if takes else "loader"
                    faults.append(f"only the {side} knows '{key}' in {place}")
        self.assert_none(faults)

    def test_both_read_the_same_keys_of_config_which_ignores_the_rest(self):
        cases = [("config", key, ["x"]) for key in loaders_keys()["config"]]
        self.assert_none(
            [case for case, fit, said in tried(cases) if fit == bool(said)]
        )

    def test_both_take_the_same_types_and_ranges_at_every_key(self):
        results = list(tried([(*at, v) for at in distinct_keys() for v in VALUES]))
        numeric = {case[:2] for case, _, said in results if " number" in str(said)}
        self.assertIn(("sandbox", "cpu"), numeric)
        results += tried([(*at, each) for at in sorted(numeric) for each in NUMBERS])
        faults = []
        for case, fit, said in results:
            if not fit and not said:
                faults.append(f"only the loader takes {case}")
            # No pattern can hold a number in quotes to its range.
            if fit and case[2] != "6":
                if wrong := [each for each in said if WRONG_TYPE.search(each)]:
                    faults.append(f"only the schema takes {case}: {wrong[0]}")
        self.assert_none(faults)

    def test_the_loader_takes_every_value_that_the_schema_suggests(self):
        cases = [(*at, each) for at in distinct_keys() for each in suggestions(*at)]
        # These ask for more of the file, and do not refuse the value.
        lacks = re.compile(" needs |cannot run the model|cannot read")
        self.assert_none(
            [
                (case, said)
                for case, fit, said in tried(cases)
                if not fit or not all(map(lacks.search, said))
            ]
        )

    def test_the_schema_suggests_every_choice_that_the_loader_lists(self):
        faults, listed = [], set()
        for (place, key, _), _, said in tried([(*at, "?/?") for at in distinct_keys()]):
            for kind, choices in re.findall(
                r"^(?!no agent|no earlier).*(choices are|value is|prefixes are) ([^.\n]*)",
                "\n".join(said),
                re.M,
            ):
                ending = "/" if kind == "prefixes are" else ""
                names = {each + ending for each in choices.split(", ")}
                listed |= names
                # Every provider's hint has it, though only `run_on` takes it.
                if missing := names - suggestions(place, key) - {"anthropic"}:
                    faults.append((place, key, missing))
        self.assertLess({"docker", "read_file", "openai/", "finish", "chat"}, listed)
        self.assert_none(faults)

    def test_both_know_the_same_names_and_their_aliases(self):
        cases = [
            (place, key, word)
            for place, key in [
                ("the top level", "run_on"),
                ("the top level", "process"),
                ("an agent", "run_on"),
                ("sandbox", "tools"),
            ]
            for word in words()
        ]
        refuses = re.compile("^no (provider|tool) is named|is not supported")
        self.assert_none(
            [
                (case, said)
                for case, fit, said in tried(cases)
                if fit == any(map(refuses.search, said))
            ]
        )

    def assert_both(self, texts, take, launch=None):
        faults = []
        for text, said in zip(texts, complaints(texts, launch)):
            if fits_as_printed(yaml.load(text, Yaml12)) != take:
                faults.append(f"the schema differs on {text}")
            if bool(said) == take:
                faults.append(f"the loader differs on {text}: {said}")
        self.assert_none(faults)

    def test_both_refuse_bad_files(self):
        self.assert_both(BAD_FILES, take=False)

    def test_both_take_odd_spellings(self):
        self.assert_both(ODD_FILES, take=True)

    def test_both_take_the_examples_and_the_workflows_in_the_docs(self):
        names, texts = zip(*documented_workflows())
        self.assertLess({"fix.yaml", "README.md", "workflows.md"}, set(names))
        with tempfile.TemporaryDirectory() as launch:
            for script in SOURCE.glob("examples/*.script.yaml"):
                Path(launch, script.name).symlink_to(script)
            Path(launch, "keys").mkdir()
            self.assert_both(texts, take=True, launch=launch)


if __name__ == "__main__":
    unittest.main()
