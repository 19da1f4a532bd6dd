"""Checks forks and items on a cluster of two nodes.

usage: with-cluster pods.py TROUPE [unittest's options]
"""

import json

from sandbox_fixture import STAMP, SandboxFixture, items, private
from run_fixture import main


class Pods(SandboxFixture):
    def setUp(self):
        super().setUp()
        self.use("kubernetes")

    def setups_run(self, *steps, **sandbox):
        self.out = self.troupe(*self.flow(*steps, sandbox=sandbox), "--events=events")
        details = [each.get("detail", "") for each in self.events()]
        (self.folder / "events").unlink()
        return details.count(f"setup: {sandbox['setup'][0]}")

    def test_fifty_pods_spread_over_the_nodes_and_an_evicted_one_fails_alone(self):
        body = f"touch {{{{item}}}}; {self.sleep}; true"
        wide = items(
            list(range(50)),
            body,
            workspace="private",
            max_workers=50,
            on_failure="continue",
        )
        process = self.start(*self.flow(wide, "ls | wc -l; ! test -e 7"))
        self.eventually(
            lambda: process.poll() is not None or len(self.sleepers()) == 50
        )
        pods = json.loads(self.engine("get", "pods", "--output=json"))["items"]
        self.assertEqual({pod["spec"]["nodeName"] for pod in pods}, {"one", "two"})
        [name] = (
            pod["metadata"]["name"]
            for pod in pods
            if pod["metadata"]["name"].endswith("-7")
        )
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name},
        }
        path = f"/api/v1/namespaces/default/pods/{name}/eviction"
        self.engine(
            "create", "--raw", path, "-f", "-", input=json.dumps(eviction).encode()
        )
        self.eventually(lambda: len(self.sleepers()) == 49)
        while self.sleepers():
            self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "49")
        self.assert_nothing_is_left()

    def test_a_setup_runs_once_unless_it_changes_what_a_pod_cannot_inherit(self):
        inside = "echo 1 > made; mkdir -p /.cache; touch /.cache/x"
        self.assertEqual(self.setups_run(private("cat made"), setup=[inside]), 1)
        self.assertEqual(self.out, "1\n")
        for outside, check in [
            ("touch /tmp/x", "ls /tmp/x"),
            ("rm /bin/yes", "! ls /bin/yes"),
        ]:
            self.assertEqual(self.setups_run(private(check), setup=[outside]), 2)

    def test_the_cache_spares_a_later_run_the_setup(self):
        settings = {"setup": [f"{STAMP} > stamp"], "cache": True}
        self.assertEqual(self.setups_run("cat stamp", **settings), 1)
        first = self.out
        self.assertEqual(
            (self.setups_run("cat stamp", **settings), self.out), (0, first)
        )
        self.assertEqual(
            self.setups_run("true", **settings, image="troupe-test:files"), 1
        )

    def test_items_work_in_their_own_images_as_their_own_users(self):
        tasks = [
            {"image": "troupe-test:files", "user": "agent", "folder": "/testbed"},
            {"image": "troupe-test:files", "user": "agent", "folder": "/testbed"},
            {"image": "127.0.0.1:1/none", "user": "0", "folder": "/testbed"},
        ]
        own = {
            "image": "{{item.image}}",
            "user": "{{item.user}}",
            "workdir": "{{item.folder}}",
        }
        own |= {"setup": ["rm b.py"], "collect": ["a.py"]}
        body = "sed -i s/1/2/ a.py; echo $(id -u) $PWD *"
        out = self.output(items(tasks, body, sandbox=own, on_failure="continue"))
        self.assertEqual(out, "1234 /testbed a.py\n1234 /testbed a.py")
        self.assertIn("-x = 1\n+x = 2\n", self.troupe("diff", "last", "--item=1"))
        self.assertEqual((self.folder / "artifacts/1/a.py").read_text(), "x = 2\n")
        self.assertEqual(
            self.output("id -u; id -g; touch f", sandbox={"user": "7:8"}), "7\n8"
        )
        self.assert_nothing_is_left()

    def test_a_folder_of_the_image_survives_a_resume(self):
        settings = {"image": "troupe-test:files", "workdir": "/testbed"}
        self.failure(
            "rm b.py; echo 2 >> a.py",
            "! mkdir once",
            "echo * $(cat a.py)",
            sandbox=settings,
        )
        self.assertEqual(self.troupe("resume", "last"), "a.py once x = 1 2\n")
        self.assertIn("--- a/b.py\n+++ /dev/null", self.troupe("diff", "last"))

    def test_files_at_workspace_are_never_hidden_in_silence(self):
        self.assertEqual(self.both_streams(*self.flow("true"))[1], "")
        self.settings["image"] = "troupe-test:files"
        self.assertIn("workdir: /workspace", self.both_streams(*self.flow("true"))[1])

    def test_the_best_is_kept_and_a_lost_branch_is_retried(self):
        body = f"echo {{{{item}}}} >> log; [ {{{{item}}}} != 2 ] || {self.sleep}; echo {{{{item}}}}"
        best = items([1, 2], body, workspace="private", merge="best", max_retries=1)
        process = self.start(*self.flow(best, "cat log"))
        self.kill_the_sleeping_sandbox()
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "2")

    def test_a_killed_run_goes_on_from_its_last_save(self):
        steps = "echo 1 >> log", f"echo 2 >> log; {self.sleep}; echo $(cat log)"
        self.kill_once_saved(self.start(*self.flow(*steps)), 1)
        process = self.start("resume", "last")
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "1 2")

    def test_a_restricted_namespace_takes_a_pod_and_a_refusal_names_its_cause(self):
        self.engine("create", "namespace", "strict")
        self.engine("--namespace=strict", "create", "serviceaccount", "default")
        level = "pod-security.kubernetes.io/enforce=restricted"
        self.engine("label", "namespace", "strict", level)
        self.settings["namespace"] = "strict"
        work = "touch f ~/f; git --version >&2; id -u"
        self.assertEqual(
            self.output(private(work), sandbox={"files": {"a": ""}}), "1000"
        )
        self.assertEqual(self.output(work, sandbox={"user": 7}), "7")
        self.assertIn("Pod Security level", self.failure("true", sandbox={"user": 0}))
        limit = {"type": "Container", "max": {"cpu": 1}}
        rule = {"apiVersion": "v1", "kind": "LimitRange", "spec": {"limits": [limit]}}
        rule["metadata"] = {"name": "small", "namespace": "strict"}
        self.engine("create", "-f", "-", input=json.dumps(rule).encode())
        said = self.failure("true", sandbox={"cpu": 2})
        self.assertRegex(said, "policy refuses.*maximum cpu")
        self.assertNotIn("pods/exec", said)


if __name__ == "__main__":
    main()
