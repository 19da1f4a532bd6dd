"""Checks how the Python package starts, forks, cancels and ends.

usage: with-services lifetimes.py TROUPE [unittest's options]
"""

import asyncio
import os
import shutil
import signal
import threading

import troupe
from library_fixture import CLUSTER, LibraryFixture
from run_fixture import main
from sandbox_fixture import STAMP, on


class Lifetimes(LibraryFixture):
    def test_wrong_settings_are_named_at_once(self):
        self.assertRaisesRegex(
            ValueError, "did you mean 'timeout'", self.sandbox, timeuot=1
        )
        self.provider = "dokcer"
        self.assertRaisesRegex(ValueError, "did you mean 'docker'", self.sandbox)

    def test_a_sandbox_that_fails_or_has_ended_is_lost_until_it_is_started_anew(self):
        with (
            self.assertRaisesRegex(troupe.SandboxLost, "exit 4"),
            self.sandbox(setup=["exit 4"]),
        ):
            pass
        box = self.sandbox(files={"given": "x"})
        box.write_file("made", "")
        box.stop()
        self.assertEqual(self.traces(), [])
        self.assertRaises(troupe.SandboxLost, box.list)
        box.start()
        self.assertEqual([it.name for it in box.list()], ["given"])
        self.runtime.close()
        self.assertEqual(self.traces(), [])
        self.assertRaisesRegex(troupe.SandboxLost, "runtime", box.list)

    @on("local", "inplace", "sandlock", "docker", "podman", "ssh", "e2b", *CLUSTER)
    def forks_start_from_one_moment_and_outlive_their_parent(self):
        box = self.sandbox()
        box.write_file("f", "parent")
        first, second = box.forks(2)
        box.write_file("f", "later")
        first.write_file("f", "first")
        box.stop()
        grandchild = first.fork()
        first.stop()
        self.assertEqual(
            [it.read_file("f") for it in (second, grandchild)], [b"parent", b"first"]
        )
        self.assertEqual(len({it.id for it in (box, first, second, grandchild)}), 4)
        second.stop()
        self.assertRaises(troupe.SandboxLost, second.start)
        self.assertEqual(grandchild.read_file("f"), b"first")
        grandchild.stop()
        self.assertEqual(self.traces(), [])

    @on("docker", "podman")
    def covered_files_draw_a_warning(self):
        image = self.image_with({"workspace/baked": "in"})
        with (
            self.assertWarnsRegex(RuntimeWarning, "workdir: /workspace"),
            self.sandbox(image=image) as box,
        ):
            self.assertEqual(box.list(), [])

    @on("docker")
    def many_sandboxes_of_one_image_examine_it_once(self):
        image = self.image_with({"baked": "in"})
        spy, log = self.folder / "spy/docker", self.folder / "asked"
        spy.parent.mkdir()
        real = shutil.which("docker")
        spy.write_text(f'#!/bin/sh\necho "$1" >>{log}\nexec {real} "$@"\n')
        spy.chmod(0o755)
        self.environment["PATH"] = f"{spy.parent}:{self.environment['PATH']}"

        async def use_one():
            async with self.sandbox(troupe.AsyncSandbox, image=image) as box:
                await box.list()

        async def use_four():
            await asyncio.gather(*(use_one() for _ in range(4)))

        asyncio.run(use_four())
        self.assertEqual(
            sorted(log.read_text().split()), ["diff", "image", *["run"] * 4]
        )

    @on("docker")
    def a_fork_keeps_what_was_done_outside_the_workspace(self):
        box = self.sandbox(setup=[f"{STAMP} > /stamp"])
        box.write_file("/later", "x")
        with box.fork() as fork:
            self.assertEqual(
                self.said(fork, "cat /stamp /later"),
                self.said(box, "cat /stamp /later"),
            )

    @on("sandlock", "docker", "ssh")
    def killing_the_interpreter_leaves_nothing(self):
        process = self.start_python(
            "box = troupe.Sandbox(**settings); box.write_file('f', 'x'); fork = box.fork()\n"
            f"last = fork.fork(); fork.stop(); last.exec('{self.sleep}')"
        )
        self.eventually(self.sleepers)
        process.kill()
        self.eventually(lambda: not self.traces())

    def test_ctrl_c_cancels_a_call_and_the_exit_stops_what_is_left(self):
        process = self.start_python(
            f"box = troupe.Sandbox(**settings)\ntry: box.exec('{self.sleep}')\n"
            "except KeyboardInterrupt: print(box.exec('until [ -e go ]; do sleep 0.01; done; echo alive').stdout)"
        )
        self.eventually(self.sleepers)
        process.send_signal(signal.SIGINT)
        self.eventually(lambda: not self.sleepers())
        next(self.temporary.glob("*/workspace")).joinpath("go").touch()
        self.assertEqual(self.finish(process), "b'alive\\n'")
        self.assertEqual(self.traces(), [])

    def test_a_child_of_fork_leaves_its_parent_s_sandbox_alone(self):
        process = self.start_python(
            "import os, sys; box = troupe.Sandbox(**settings); box.write_file('f', 'kept')\n"
            "if not os.fork():\n"
            "  try: box.list()\n"
            "  except RuntimeError as why: print(why); sys.exit()\n"
            "os.wait(); print(box.read_file('f'))"
        )
        self.assertRegex(self.finish(process), "another process.*\nb'kept'")

    def test_a_call_that_waits_holds_no_gil(self):
        box = self.sandbox()
        waiter = threading.Thread(target=box.exec, args=[self.sleep])
        waiter.start()
        self.wake_the_sleeper()
        waiter.join()


class Twins(LibraryFixture):
    def test_many_calls_take_no_threads_and_cancelling_a_task_kills_its_command(self):
        async def work():
            async with self.sandbox(troupe.AsyncSandbox, concurrency=200) as box:
                before = len(os.listdir("/proc/self/task"))
                tasks = [
                    asyncio.create_task(box.exec(self.sleep.split()))
                    for _ in range(100)
                ]
                while len(self.sleepers()) < len(tasks):
                    await asyncio.sleep(0.02)
                self.assertLessEqual(len(os.listdir("/proc/self/task")), before)
                for each in tasks:
                    each.cancel()
                await asyncio.wait(tasks)
                self.eventually(lambda: not self.sleepers())
                with self.assertRaises(FileNotFoundError):
                    await box.read_file("none")

        asyncio.run(work())

    def test_a_cancelled_read_loses_no_output_and_a_cancelled_write_leaves_no_file(
        self,
    ):
        async def work():
            async with self.sandbox(troupe.AsyncSandbox) as box:
                process = await box.spawn(["cat"])
                with self.assertRaises(TimeoutError):
                    await asyncio.wait_for(process.read(), 0.01)
                await process.write("kept")
                await process.close_input()
                self.assertEqual(b"".join([it.stdout async for it in process]), b"kept")
                writing = asyncio.create_task(box.write_file("f", bytes(200 << 20)))
                await asyncio.sleep(0)
                writing.cancel()
                await box.exec("true")
                self.eventually(lambda: not troupe.Sandbox.of(box).list())

        asyncio.run(work())

    def test_cancelling_a_fork_ends_the_forks_that_are_starting(self):
        async def work():
            start = [f"[ ! -e forked ] || {self.sleep}"]
            async with self.sandbox(troupe.AsyncSandbox, start=start) as box:
                await box.write_file("forked", "")
                forking = asyncio.create_task(box.forks(2))
                await asyncio.to_thread(self.eventually, self.sleepers)
                forking.cancel()
                await asyncio.to_thread(self.eventually, lambda: not self.sleepers())

        asyncio.run(work())
        self.eventually(lambda: not self.traces())

    def test_a_large_exec_waits_its_turn(self):
        async def work():
            async with self.sandbox(troupe.AsyncSandbox, concurrency=1) as box:
                first = box.exec("sleep 0.2; echo first > log")
                _, second = await asyncio.gather(
                    first, box.exec("cat log; wc -c", input=bytes(10**6))
                )
                self.assertEqual(second.stdout.split(), [b"first", b"1000000"])

        asyncio.run(work())

    @on("sandlock")
    def one_process_holds_a_thousand_sandboxes(self):
        async def work():
            boxes = [self.sandbox(troupe.AsyncSandbox) for _ in range(1000)]
            await asyncio.gather(*(it.write_file("name", it.id) for it in boxes))
            self.assertLess(len(os.listdir("/proc/self/task")), 300)
            said = await asyncio.gather(*(it.exec(["cat", "name"]) for it in boxes))
            self.assertEqual(
                [it.stdout.decode() for it in said], [it.id for it in boxes]
            )
            await asyncio.gather(*(it.stop() for it in boxes))

        asyncio.run(work())
        self.assertEqual(self.traces(), [])


if __name__ == "__main__":
    main()
