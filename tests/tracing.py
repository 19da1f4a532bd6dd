"""Traces real runs to a collector on loopback, which decodes with OTLP's own schema.

usage: tracing.py TROUPE [unittest's arguments]

It runs itself again under TROUPE_TEST_OTLP_PYTHON, which has opentelemetry-proto.
"""

import gzip
import json
import os
import sys
import threading

from run_fixture import KEY, PRICED, TIMEOUT_SECONDS, RunFixture, main

if python := os.environ.pop("TROUPE_TEST_OTLP_PYTHON", ""):
    os.execv(python, [python, "-B", *sys.argv])

from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
CLIENT_KIND, ERROR_STATUS = 3, 2


def plain(held):
    content = getattr(held, held.WhichOneof("value"))
    is_list = held.HasField("array_value")
    return [plain(each) for each in content.values] if is_list else content


def attributes(holder):
    return {each.key: plain(each.value) for each in holder.attributes}


class Tracing(RunFixture):
    def setUp(self):
        super().setUp()
        self.posts = []
        self.spans = []
        self.answer = lambda: (200, b"")
        self.environment |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.serve(
                self.collect, "application/x-protobuf"
            ),
            "OTEL_BSP_EXPORT_TIMEOUT": str(TIMEOUT_SECONDS * 500),
        }

    def collect(self, post):
        if post.headers["Content-Encoding"] == "gzip":
            post.body = gzip.decompress(post.body)
        self.posts.append(post)
        reply = self.answer()
        if reply and reply[0] == 200:
            request = service.ExportTraceServiceRequest.FromString(post.body)
            [of_resource] = request.resource_spans
            self.resource = attributes(of_resource.resource)
            self.spans.extend(of_resource.scope_spans[0].spans)
        return reply

    def traced(self, steps, status=0, **more):
        words = [*self.workflow(steps, **more), "--trace", "--json"]
        out, self.said = self.both_streams(*words, status=status)
        return json.loads(out)["trace"]

    def span(self, name):
        [found] = [each for each in self.spans if each.name == name]
        return found

    def tree(self, parent=b""):
        below = [each for each in self.spans if each.parent_span_id == parent]
        below.sort(key=lambda each: each.start_time_unix_nano)
        return [
            {each.name: inner} if (inner := self.tree(each.span_id)) else each.name
            for each in below
        ]

    def sent(self):
        return b"".join(post.body for post in self.posts)

    def test_spans_nest_as_steps_do_under_the_given_parent(self):
        self.environment |= {
            "TRACEPARENT": f"00-{TRACE}-{PARENT}-01",
            "TRACESTATE": "vendor=1",
            "OTEL_SERVICE_NAME": "apiary",
            "OTEL_RESOURCE_ATTRIBUTES": "service.name=other,team=bees%20too",
        }
        counting = {"agent": "writer", "action": "Count.", "loop": {"over": [1]}}
        outcome = self.traced([counting, {"name": "tidy", "run": "true"}])
        turns = ["chat scripted", "execute_tool execute_command", "chat scripted"]
        steps = [{"loop": [{"invoke_agent writer": turns}]}, "provision sandbox"]
        self.assertEqual(
            self.tree(bytes.fromhex(PARENT)),
            [{"invoke_workflow flow.yaml": [*steps, "run tidy"]}],
        )
        self.assertEqual(outcome, {"id": TRACE, "spans_sent": 8, "spans_dropped": 0})
        self.assertEqual(
            {(each.trace_id.hex(), each.trace_state) for each in self.spans},
            {(TRACE, "vendor=1")},
        )
        self.assertEqual(self.posts[0].path, "/v1/traces")
        self.assertEqual(
            self.posts[0].headers["Content-Type"], "application/x-protobuf"
        )
        self.assertEqual(self.resource["service.name"], "apiary")
        self.assertEqual(self.resource["team"], "bees too")
        root = self.span("invoke_workflow flow.yaml")
        self.assertEqual(attributes(root)["gen_ai.workflow.name"], "flow.yaml")
        for each in self.spans:
            self.assertLessEqual(root.start_time_unix_nano, each.start_time_unix_nano)
            self.assertLessEqual(each.start_time_unix_nano, each.end_time_unix_nano)
            self.assertLessEqual(each.end_time_unix_nano, root.end_time_unix_nano)
        self.assertEqual(
            attributes(self.span("execute_tool execute_command")),
            {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "execute_command",
                "gen_ai.tool.call.id": "call_2",
            },
        )
        self.assertNotIn(b"bees", self.sent().replace(b"bees too", b""))

    def test_a_model_call_has_its_usage_and_a_failure_has_no_words(self):
        self.serve_a_model()
        asks = [{"agent": "echo", "action": "$$$ private"}]
        asks += [{"agent": "writer", "action": "bad private"}]
        self.traced(asks, status=1, llm=PRICED)
        answered, refused = (each for each in self.spans if each.name == "chat any")
        self.assertEqual(answered.kind, CLIENT_KIND)
        self.assertEqual(
            attributes(answered),
            {
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": "openai",
                "gen_ai.request.model": "any",
                "gen_ai.response.model": "any-2026",
                "gen_ai.response.finish_reasons": ["stop"],
                "gen_ai.usage.input_tokens": 3,
                "gen_ai.usage.output_tokens": 5,
                "gen_ai.usage.cache_read.input_tokens": 0,
                "troupe.cost": 0.008,
            },
        )
        self.assertEqual(
            attributes(self.span("invoke_agent echo")),
            {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.provider.name": "openai",
                "gen_ai.agent.name": "echo",
                "gen_ai.agent.id": "echo",
                "troupe.step.path": "1:echo",
            },
        )
        for failed in [refused, self.span("invoke_agent writer"), self.spans[-1]]:
            self.assertEqual(failed.status.code, ERROR_STATUS)
        self.assertNotIn(b"private", self.sent())

    def test_content_is_sent_when_asked_for_and_keys_never_are(self):
        header = "c0llect0r-pass-phrase"
        self.environment |= {
            "OPENAI_API_KEY": KEY,
            "OTEL_EXPORTER_OTLP_HEADERS": f"authorization=Bearer%20{header}",
            "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
        }
        steps = [{"agent": "parrot", "action": f"Say {KEY} {header}"}]
        self.traced([*steps, {"run": r"printf 'sour \377' >&2; false"}], status=1)
        said = "Say ${OPENAI_API_KEY} ${OTEL_EXPORTER_OTLP_HEADERS.authorization}"
        given = attributes(self.span("invoke_agent parrot"))["gen_ai.input.messages"]
        self.assertEqual(
            json.loads(given),
            [{"role": "user", "parts": [{"type": "text", "content": said}]}],
        )
        read = attributes(self.span("execute_tool read_file"))
        self.assertEqual(read["gen_ai.tool.call.result"], said)
        self.assertIn("sour \ufffd", self.span("run").status.message)
        self.assertEqual(self.posts[0].headers["Authorization"], f"Bearer {header}")
        for secret in [KEY, header]:
            self.assertNotIn(secret.encode(), self.sent() + self.journal().read_bytes())

    def test_a_delegate_is_inside_the_call_that_started_it(self):
        agents = {"boss": {"delegates": ["echo"]}, "echo": {}}
        self.traced([{"agent": "boss", "action": "Go."}], agents=agents)
        call = {"execute_tool delegate": [{"invoke_agent echo": ["chat scripted"]}]}
        self.assertEqual(
            self.tree(self.span("invoke_agent boss").span_id),
            ["chat scripted", call, "chat scripted"],
        )

    def test_spans_are_sent_while_the_run_goes_on_and_again_after_a_503(self):
        go = self.folder / "go"
        replies = iter([(503, b""), (200, b"")])

        def be_busy_once():
            if (reply := next(replies, (200, b"")))[0] == 200:
                go.touch()
            return reply

        self.answer = be_busy_once
        self.environment["OTEL_BSP_SCHEDULE_DELAY"] = "1"
        outcome = self.traced([{"run": f"until [ -e {go} ]; do sleep 0.01; done"}])
        self.assertEqual(outcome["spans_dropped"], 0)
        self.assertCountEqual(
            [each.name.split()[0] for each in self.spans],
            ["provision", "run", "invoke_workflow"],
        )

    def wide(self):
        """Makes 402 spans."""
        loop = {"over": list(range(200)), "parallel": True}
        return self.traced([{"agent": "echo", "action": "{{item}}", "loop": loop}])

    def test_batches_keep_to_their_size_and_rejected_spans_are_counted(self):
        self.environment["OTEL_BSP_MAX_EXPORT_BATCH_SIZE"] = "100"
        reply = service.ExportTraceServiceResponse()
        reply.partial_success.rejected_spans = 1
        self.answer = lambda: (200, reply.SerializeToString())
        outcome = self.wide()
        self.assertEqual(len({each.span_id for each in self.spans}), 402)
        self.assertEqual(len(self.posts), 5)
        self.assertEqual((outcome["spans_sent"], outcome["spans_dropped"]), (397, 5))

    def test_a_collector_that_never_answers_holds_nothing_up(self):
        ended = threading.Event()
        self.addCleanup(ended.set)
        self.answer = lambda: ended.wait() and None
        self.environment["OTEL_BSP_MAX_QUEUE_SIZE"] = "10"
        self.environment["OTEL_EXPORTER_OTLP_TIMEOUT"] = "1000000"
        del self.environment["OTEL_BSP_EXPORT_TIMEOUT"]
        self.assertEqual(self.wide()["spans_dropped"], 402)
        self.assertIn("402 of 402 spans were dropped", self.said)
        self.assertLessEqual(len(self.posts), 2)

    def test_a_collector_that_refuses_or_hangs_up_fails_nothing(self):
        for reply, why in [((401, b""), "status 401"), (None, "/v1/traces: ")]:
            self.answer = lambda reply=reply: reply
            outcome = self.traced([{"agent": "echo", "action": "Go."}])
            self.assertEqual((outcome["spans_sent"], outcome["spans_dropped"]), (0, 3))
            self.assertIn(why, self.said)

    def test_nothing_is_sent_unless_it_is_asked_for_and_switched_on(self):
        words = self.workflow([{"agent": "echo", "action": "Go."}])
        self.troupe(*words)
        self.environment["OTEL_SDK_DISABLED"] = "true"
        self.troupe(*words, "--trace")
        self.assertEqual(self.posts, [])


if __name__ == "__main__":
    main()
