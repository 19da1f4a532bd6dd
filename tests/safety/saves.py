"""Checks that a workspace on another machine survives the death of its run.

usage: with-services saves.py TROUPE [unittest's options]
"""

import json

from run_fixture import answer_as_a_model, main
from sandbox_fixture import STAMP, SandboxFixture, on, private, run


class Saves(SandboxFixture):
    def setUp(self):
        super().setUp()
        self.use("docker-remote")

    def starts_of(self, words):
        """How many times the journal says that a command with these words was sent."""
        lines = [json.loads(each) for each in self.journal().read_text().splitlines()]
        return sum(words in each.get("text", "") for each in lines)

    def resume(self):
        process = self.start("resume", "last")
        self.wake_the_sleeper()
        out, self.said = process.communicate(timeout=120)
        self.assertEqual(process.returncode, 0, self.said)
        return out.removesuffix("\n")

    @on("docker-remote", "ssh")
    def a_killed_run_goes_on_from_its_last_step_boundary(self):
        first = "rm -r d; echo file > d; mkdir -m 750 e; ln -s d link; echo 1 >> log"
        steps = first, "echo 2 > e/f", f"echo 3 >> log; {self.sleep}; true"
        last = "echo $(cat log link e/f; stat -c %a e)"
        words = self.flow(*steps, last, sandbox={"files": {"d/x": "x"}})
        self.kill_once_saved(self.start(*words), 2)
        self.assertEqual(self.resume(), "1 3 file 2 750")
        self.assertIn("before its last call that could", self.said)
        self.assertEqual(self.starts_of("echo 1 >>"), 1)
        self.assert_nothing_is_left()

    def test_a_run_whose_sandbox_dies_goes_on_likewise(self):
        steps = "echo 1 >> log", f"echo 2 >> log; {self.sleep}; echo $(cat log)"
        process = self.start(*self.flow(*steps))
        self.await_save(1)
        self.kill_the_sleeping_sandbox()
        self.finish(process, 1)
        self.assertEqual(self.resume(), "1 2")

    def test_a_run_killed_in_its_first_call_starts_from_its_setup(self):
        settings = {"setup": ["mkdir made"]}
        words = self.flow(
            f"echo 1 >> made/log; {self.sleep}; cat made/log", sandbox=settings
        )
        self.kill_once_saved(self.start(*words), 0)
        self.assertEqual(self.resume(), "1")

    def test_what_was_learnt_after_the_last_save_is_forgotten(self):
        # The sleeper overlaps the other branch, so no save can have that one's file.
        steps = [{"action": "go"}, run(f"{STAMP} | tee stamp") | {"name": "stamp"}]
        stamp = {"repeat": {"steps": steps, "times": 1}}
        both = {"parallel": [run(f"{self.sleep}; true"), stamp]}
        check = "[ $(cat stamp) = {{stamp_output}} ] && cat log"

        def answer(request):
            self.eventually(self.sleepers)
            return answer_as_a_model(request)

        self.serve_a_model(answer)
        process = self.start(*self.flow("echo 1 >> log", both, check, llm="any"))
        for times, calls in (1, 1), (2, 3):
            self.eventually(lambda: self.stamps_made() == times)
            self.kill_once_saved(process, calls)
            process = self.start("resume", "last")
        self.eventually(lambda: self.stamps_made() == 3)
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "1")

    def stamps_made(self):
        texts = (each.read_text() for each in self.state.glob("runs/*/journal.jsonl"))
        return "".join(texts).count(
            'stamp","type":"step_finished","status":"succeeded"'
        )

    def test_a_large_file_that_the_next_step_changes_is_never_saved_in_part(self):
        write = "head -c 30000000 /dev/zero > big"
        change = f"echo more >> big; {self.sleep}; wc -c < big"
        process = self.start(*self.flow(write, change))
        self.eventually(self.sleepers)
        self.eventually(lambda: not list(self.state.glob("runs/*/saving")))
        self.kill_once_saved(process, 0)
        self.assertEqual(self.resume(), "30000005")

    def test_an_agent_is_saved_while_it_thinks_and_goes_on_from_there(self):
        commands = "echo 1 >> log", f"echo 2 >> log; {self.sleep}; echo $(cat log)"
        turns = []

        def answer(request):
            messages = json.loads(request.body)["messages"]
            turns.append(turn := sum(each["role"] == "tool" for each in messages))
            if turns == [0, 1]:
                self.await_save(1)
            delta = {"content": messages[-1]["content"]}
            if turn < 2:
                arguments = json.dumps({"command": commands[turn]})
                function = {"name": "execute_command", "arguments": arguments}
                delta = {"tool_calls": [{"index": 0, "id": "c", "function": function}]}
            chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}]}
            return 200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()

        self.serve_a_model(answer)
        self.kill_once_saved(self.start(*self.flow({"action": "go"}, llm="any")), 1)
        self.assertEqual((self.resume().split()[:2], turns), (["1", "2"], [0, 1, 2]))

    def test_a_merge_that_was_not_saved_is_made_again(self):
        merged = private("echo a >> a", "echo b >> b")
        both = {"parallel": [run(f"{self.sleep}; true"), merged]}
        process = self.start(*self.flow("echo 0 > a", both, "echo $(cat a b)"))
        self.eventually(self.sleepers)
        self.await_line(process, '[^"]*/2:parallel', "step_finished")
        self.kill_once_saved(process, 1)
        self.assertEqual(self.resume(), "0 a b")
        self.assert_nothing_is_left()

    def test_a_save_that_was_committed_is_completed_by_the_resume(self):
        steps = "echo 1 > a; mkdir d; echo 1 > d/f", f"{self.sleep}; echo $(cat a d/*)"
        self.kill_once_saved(self.start(*self.flow(*steps)), 1)
        folder = self.journal().parent
        saving = folder / "saving"
        (saving / "changes").mkdir(parents=True)
        (folder / "workspace/d").rename(saving / "changes/d")
        (folder / "workspace/d").write_text("in the way")
        (folder / "saved").rename(saving / "point")
        (saving / "deleted").write_text("d\0")
        self.assertEqual(self.resume(), "1 1")

    def test_a_file_rewritten_at_once_and_at_the_same_size_is_not_missed(self):
        self.output(*(f"echo {number} > f" for number in range(10, 40)))
        self.assertEqual((self.journal().parent / "workspace/f").read_text(), "39\n")


if __name__ == "__main__":
    main()
