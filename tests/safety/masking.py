"""Checks that secrets reach the commands that need them, and nothing else.

usage: with-services masking.py TROUPE [unittest's options]
"""

import json
import random
import string

from run_fixture import main
from sandbox_fixture import SandboxFixture, items, on

CORE = "Zx81Qw77Lm40"
AWKWARD = "'\"\\\n\t $`%&=/:@#{}<>é中\r"
# Each prints the variable S in another way.
PRINTERS = [
    'printf "[%s]" "$S"',
    "python3 -c 'import json, os; print(json.dumps(os.environ[\"S\"]))'",
    "python3 -c 'import os; print(repr(os.environ[\"S\"]))'",
    "python3 -c 'import os, shlex; print(shlex.quote(os.environ[\"S\"]))'",
    "export -p | grep -A9 ' S='",
    'printf "%s\\n" "$S" | grep -n ""',
]


class Fixture(SandboxFixture):
    def setUp(self):
        super().setUp()
        self.requests = []
        self.command_of_model = "env"
        self.serve_a_model(self.answer)

    def answer(self, request):
        """Calls the last tool that it has, and then repeats the result."""
        body = json.loads(request.body)
        self.requests.append(body)
        names = [each["function"]["name"] for each in body["tools"]]
        name = "deploy" if "deploy" in names else "execute_command"
        arguments = {} if name == "deploy" else {"command": self.command_of_model}
        function = {"name": name, "arguments": json.dumps(arguments)}
        last = body["messages"][-1]
        delta = (
            {"content": last["content"]}
            if last["role"] == "tool"
            else {"tool_calls": [{"index": 0, "id": "c", "function": function}]}
        )
        chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}]}
        return 200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()

    def written_by(self, *steps, options=(), status=0, **more):
        """Gives all that a run stores and says, but for its output and its workspace."""
        words = self.flow(*steps, llm="any", **more)[:-1]
        files = "--events=events", "--record=tape"
        self.out, said = self.both_streams(*words, *files, *options, status=status)
        self.troupe("report", "last", "-o", "page")
        paths = [*self.state.glob("runs/*/journal*"), *self.folder.glob("results*")]
        paths += [self.folder / name for name in ("events", "tape", "page")]
        return said + "".join(each.read_text(errors="replace") for each in paths)


class Stored(Fixture):
    def test_a_secret_is_found_by_its_name_or_by_where_it_came_from(self):
        names = (
            "API_KEY2 SECRET1 DB_PASS MYSQL_PWD GH_PAT dbPassword UNGUESSABLE".split()
        )
        given = {name: f"{number}{CORE}" for number, name in enumerate(names)}
        given["DATABASE_URL"] = f"postgres://u:url%21{CORE}@db.invalid/x"
        given["DSN"] = f"host=db.invalid password=dsn{CORE} user=u"
        self.environment |= given
        self.command_of_model = (
            "env; echo $DATABASE_URL | cut -d@ -f1; echo $DSN | cut -d' ' -f2; "
            "echo $DATABASE_URL | sed s/%21/!/"
        )
        env = {name: f"${{{name}}}" for name in given}
        env |= {"SMTP_PASS": f"written{CORE}"}
        text = self.written_by(
            {"action": "go {{api_key}} {{db}} {{password}}"},
            sandbox={"env": env},
            variables={"password": f"inline{CORE}"},
            options=[f"--var=api_key=var{CORE}", f"--var=db=pg://u:pg{CORE}@h"],
        )
        self.assertIn(f"6{CORE}", self.out)
        self.assertIn("${UNGUESSABLE}", text)
        self.assertNotIn(CORE, text)

    def test_what_only_resembles_a_secret_is_left_alone(self):
        self.environment |= {"BYPASS": "all-the-checks-1", "PATTERN": "some-pattern-1"}
        text = self.written_by(
            "echo {{sort_key}} all-the-checks-1 some-pattern-1 $DATA {{secrets.a}}",
            sandbox={"env": {"DATA": "${HOME}"}},
            variables={"secrets": {"a": "of the trade 1"}},
            options=["--var=sort_key=customer_number_1"],
        )
        self.assertIn(self.out.strip(), text)

    def test_secrets_of_any_characters_are_in_no_file_and_come_back_on_resume(self):
        dice = random.Random(1)
        for _ in range(8):
            letters = string.ascii_letters + string.digits
            parts = [
                "".join(dice.choices(letters, k=12)) for _ in range(dice.randint(1, 3))
            ]
            joints = [
                "".join(dice.choices(AWKWARD, k=dice.randint(0, 3))) for _ in range(4)
            ]
            secret = "".join(map("".join, zip(joints, parts))) + joints[-1]
            self.environment["VALUE"] = secret
            key = dice.choice(["env", "secrets"])
            self.command_of_model = dice.choice(PRINTERS)
            with self.subTest(secret=secret, key=key):
                text = self.written_by(
                    items(PRINTERS, "sh -c {{item}}", results="results.csv"),
                    {"run": PRINTERS[0], "name": "kept"},
                    {"action": "go {{previous_output}}"},
                    "mkdir once && printf %s {{kept_output}} >&2 && exit 1; true",
                    "printf %s {{kept_output}}",
                    sandbox={key: {"S": "${VALUE}"}},
                    status=1,
                )
                self.assertEqual([part for part in parts if part in text], [])
                out = self.troupe("resume", "last")
                self.assertEqual(out.split(), f"[{secret}]".split())

    def test_a_run_resumes_in_a_folder_whose_name_is_such_a_value(self):
        self.environment["PROJECT"] = self.folder.name + "-1"
        self.folder /= self.environment["PROJECT"]
        self.folder.mkdir()
        env = {"P": "${PROJECT}", "URL": "${OPENAI_BASE_URL}"}
        self.failure("! mkdir once", "echo $P", sandbox={"env": env})
        self.environment["OPENAI_BASE_URL"] = "http://127.0.0.1:2/v1"
        for _ in range(2):
            self.assertEqual(self.troupe("resume", "last"), f"{self.folder.name}\n")

    def test_a_secret_variable_is_given_again_to_resume(self):
        given = f"--var=api_key={CORE}"
        steps = "! mkdir once", "echo {{api_key}}"
        self.troupe(*self.flow(*steps), given, status=1)
        for again in [], ["--var=api_key=another-key-1"]:
            said = self.troupe("resume", "last", *again, status=2)
            self.assertIn("--var api_key=VALUE", said)
        said = self.troupe("resume", "last", given, "--var=other=1", status=2)
        self.assertIn("only gives a secret again", said)
        self.assertEqual(self.troupe("resume", "last", given), f"{CORE}\n")


class Declared(Fixture):
    def setUp(self):
        super().setUp()
        self.environment["DEPLOY"] = CORE
        self.secrets = {"secrets": {"TOKEN": "${DEPLOY}"}}

    def assert_masked(self, text):
        sent = json.dumps(self.requests)
        self.assertIn("using ${DEPLOY}", sent)
        self.assertNotIn(CORE, sent + text)

    @on("local", "docker", "ssh")
    def only_its_own_step_has_it(self):
        self.command_of_model = "echo [$TOKEN]; cat log"
        deploy = {"run": 'echo "using $TOKEN" | tee log'} | self.secrets
        text = self.written_by(deploy, {"action": "saw {{previous_output}}"})
        self.assertEqual(self.out.split(), ["[]", "using", "${DEPLOY}"])
        self.assert_masked(text)

    def test_only_its_own_bound_command_has_it(self):
        tools = {
            "deploy": {"run": "echo using $TOKEN; echo ${#TOKEN} > n"} | self.secrets
        }
        steps = {"action": "go", "tools": ["deploy"]}, "echo [$TOKEN] $(cat n)"
        self.assert_masked(self.written_by(*steps, tools=tools))
        self.assertEqual(self.out, "[] 12\n")

    def test_every_command_has_the_sandbox_s_and_no_later_prompt_does(self):
        self.command_of_model = "echo using $TOKEN"
        settings = self.secrets | {
            "setup": ["echo $TOKEN > NOTES"],
            "instructions": "NOTES",
        }
        steps = (
            "cat NOTES",
            {"agent": "echo", "action": "a"},
            {"agent": "echo", "action": "b"},
        )
        self.assert_masked(self.written_by(*steps, sandbox=settings))

    def test_a_short_one_is_masked_and_a_plain_word_draws_a_warning(self):
        self.command_of_model = "echo $PIN $WORD"
        text = self.written_by(
            {"action": "go"}, sandbox={"secrets": {"PIN": "x7-Q9", "WORD": "test"}}
        )
        self.assertRegex(self.out, r"^\$\{\w+\} test\n")
        self.assertNotIn("x7-Q9", text)
        self.assertIn("the secret WORD is not masked", text)

    def test_a_mistake_is_refused_before_anything_starts(self):
        for secrets, words in [
            ({"TOKEN": "${UNSET}"}, "UNSET, which is not set"),
            ({"TOKEN": "$DEPLOY"}, "as ${TOKEN} does"),
            ({"TOKEN": "{{input}}"}, "as ${TOKEN} does"),
            ({"a b": "x"}, "cannot name a variable"),
        ]:
            step = {"run": "true", "secrets": secrets}
            self.assertIn(words, self.failure(step, status=2))
            self.assertIn(
                words, self.failure("true", sandbox={"secrets": secrets}, status=2)
            )

    def test_no_cache_holds_one(self):
        settings = self.secrets | {"setup": ["echo $TOKEN > f"], "cache": True}
        said = self.both_streams(*self.flow("true", sandbox=settings))[1]
        self.assertIn("wrote a secret", said)


if __name__ == "__main__":
    main()
