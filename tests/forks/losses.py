"""Checks that a branch which loses its sandbox fails alone, and can begin again.

usage: with-services losses.py TROUPE [unittest's options]
"""

from sandbox_fixture import SandboxFixture, items, on, private
from run_fixture import SCRIPT, main


class Losses(SandboxFixture):
    def second_sleeps(self):
        return f"if [ {{{{item}}}} = 2 ]; then {self.sleep}; fi"

    def lose_one(self, *steps, **more):
        process = self.start(*self.flow(*steps, **more))
        self.kill_the_sleeping_sandbox()
        return process

    @on("sandlock", "docker", "docker-remote")
    def the_other_branches_go_on_and_are_merged(self):
        body = f"touch {{{{item}}}}; {self.second_sleeps()}"
        each = items([1, 2, 3], body, workspace="private", on_failure="continue")
        self.assertEqual(self.finish(self.lose_one(each, "echo *")), "1 3")
        self.assert_nothing_is_left()

    @on("docker")
    def an_image_that_cannot_be_pulled_fails_only_its_item(self):
        names = ["127.0.0.1:1/none", self.settings["image"]]
        each = items(
            names, "echo ran", sandbox={"image": "{{item}}"}, on_failure="finish"
        )
        said = self.failure(each)
        self.assertIn("failed in 1 of its 2 branches", said)
        self.assertRegex(said, r"\[0\] failed: the image '127.0.0.1:1/none' is not on")

    @on("sandlock", "docker", "docker-remote")
    def a_retry_starts_from_the_snapshot(self):
        body = f"echo try >> log-{{{{item}}}}; {self.second_sleeps()}; true"
        each = items([1, 2], body, workspace="private", max_retries=1, retry_delay=0)
        process = self.lose_one("echo base > log-2", each, "echo $(cat log-*)")
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "try base try")
        self.assert_nothing_is_left()

    def test_an_agent_is_retried_whole_in_a_new_sandbox(self):
        self.addCleanup(SCRIPT.pop, "sleeper")
        call = {
            "call": "execute_command",
            "args": {"command": f"echo try >> log; {self.sleep}"},
        }
        SCRIPT["sleeper"] = [call, {"say": "woke"}]
        branch = {
            "agent": "sleeper",
            "action": "go",
            "max_retries": 1,
            "retry_delay": 0,
        }
        process = self.lose_one(private(branch), "cat log", agents={"sleeper": {}})
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "try")

    def later_step_is_retried(self):
        steps = [
            {"run": "echo first > log"},
            {"run": f"{self.sleep}; cat log", "max_retries": 1, "retry_delay": 0},
        ]
        return self.lose_one(items([1], {"steps": steps}, workspace="private"))

    @on("sandlock", "docker")
    def a_later_step_is_retried_on_the_earlier_steps_files(self):
        process = self.later_step_is_retried()
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "first")

    @on("docker-remote", "docker-user")
    def a_later_step_is_never_retried_without_those_files(self):
        self.assertIn(
            "the sandbox died", self.finish(self.later_step_is_retried(), status=1)
        )
        process = self.start("resume", "last")
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "first")

    def test_a_branch_may_skip_or_handle_its_loss_and_its_half_done_work_is_dropped(
        self,
    ):
        work = {"run": f"touch half; {self.sleep}"}
        for policy, left in [
            ({"skip_on_failure": True}, "other"),
            ({"on_error": [{"run": "touch handled"}]}, "handled other"),
        ]:
            process = self.lose_one(private(work | policy, "touch other"), "echo *")
            self.assertEqual(self.finish(process), left)

    @on("sandlock", "docker-remote")
    def a_resume_runs_only_the_lost_branch(self):
        steps = [
            {"run": "echo {{item}} >> log-{{item}}"},
            {"run": f"{self.second_sleeps()}; true"},
        ]
        each = items([1, 2], {"steps": steps}, workspace="private", on_failure="finish")
        said = self.finish(self.lose_one(each, "echo $(cat log-*)"), status=1)
        self.assertIn("failed in 1 of its 2 branches", said)
        process = self.start("resume", "last", "--events=events")
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "1 2")
        ready = [each for each in self.events() if each.get("state") == "ready"]
        self.assertEqual(sum("-fork-" in each["sandbox"] for each in ready), 1)
        self.assert_nothing_is_left()

    def test_the_loss_of_the_shared_sandbox_still_ends_the_run(self):
        beside = {
            "parallel": [private("true", on_failure="continue"), {"run": self.sleep}],
            "on_failure": "continue",
        }
        self.assertIn("the sandbox died", self.finish(self.lose_one(beside), status=1))


if __name__ == "__main__":
    main()
