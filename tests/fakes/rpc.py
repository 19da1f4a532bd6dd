"""The base of a fake that speaks gRPC, with the vendor's own message classes.

Each call runs on a thread of its own, as in the fakes that speak HTTP.
"""

import asyncio
import concurrent.futures
import contextlib
import email.utils
import inspect
import json
import socket
import threading

from google.protobuf import json_format, message_factory
from grpclib import GRPCError, Status
from grpclib.const import Cardinality, Handler
from grpclib.encoding.base import StatusDetailsCodecBase
from grpclib.server import Server

from .sandbox import Gone
from .service import Service


class NoRoute(Exception):
    """Answers with a plain HTTP 404, as a proxy would."""


class Dropped(Exception):
    """Closes the connection without a word."""


class EncodedDetails(StatusDetailsCodecBase):
    """The details of a `GRPCError` are bytes already."""

    def encode(self, status, message, details):
        return details

    def decode(self, status, message, data):
        return data


def rpc(action):
    """Marks a method that is named as in the vendor's service.

    It takes the first message and the `Call`, and gives or yields the fields of a reply.
    """

    def mark(function):
        function.action = action
        return function

    return mark


def require(condition, message, status=Status.INVALID_ARGUMENT):
    if not condition:
        raise GRPCError(status, message)


def clipped(value):
    if isinstance(value, dict):
        return {name: clipped(each) for name, each in value.items()}
    if isinstance(value, list):
        return [clipped(each) for each in value]
    return value[:65536] if isinstance(value, str) else value


def on_new_thread(function, *arguments):
    """Runs `function` on a new thread. A pool would fill up with calls that wait."""
    done = concurrent.futures.Future()
    done.set_running_or_notify_cancel()

    def perform():
        try:
            done.set_result(function(*arguments))
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=perform, daemon=True).start()
    return asyncio.wrap_future(done)


class Call:
    def __init__(self, stream):
        self.headers = dict(stream.metadata)
        self.over = concurrent.futures.Future()  # This is set however the call ends.
        self._stream, self._loop = stream, asyncio.get_running_loop()

    def receive(self):
        """Gives the next message, or None once the client has closed its half or gone."""
        pending = self._stream.recv_message()
        arrival = asyncio.run_coroutine_threadsafe(pending, self._loop)
        concurrent.futures.wait([arrival, self.over], return_when="FIRST_COMPLETED")
        return None if arrival.cancel() or arrival.exception() else arrival.result()

    def end_in_one_packet(self):
        """Makes the rest of the reply arrive together with the reset of a stream that
        the client still holds open, as they often do over a network."""
        if self._stream._cardinality.client_streaming:
            connection = self._stream._stream._transport.get_extra_info("socket")
            with contextlib.suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)


class RpcService(Service):
    def authenticate(self, name, message, call):
        """Raises unless the call has the right credential."""
        raise NotImplementedError

    def injected(self, kind):
        """Gives the `GRPCError` for a fault of kind 429, 500, quota or gone. The last
        means that a sandbox ended during a call."""
        raise NotImplementedError

    def validate(self, message):
        """Refuses an unknown field as the client's mistake. A real service skips it."""
        size = message.ByteSize()
        message.DiscardUnknownFields()
        require(message.ByteSize() == size, "a field has an unknown number or type")
        require(size <= 4 << 20, "the message is too large", Status.RESOURCE_EXHAUSTED)

    def action_of(self, name, message):
        return getattr(self, name).action

    def listen(self, service):
        """Opens a port for a service's descriptor, and gives its address."""
        mapping = {
            f"/{service.full_name}/{method.name}": self._handler(method)
            for method in service.methods
            if hasattr(getattr(self, method.name, None), "action")
        }
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        async def serve():
            routes = type("Routes", (), {"__mapping__": lambda _: mapping})()
            server = Server([routes], status_details_codec=EncodedDetails())
            await server.start(sock=listener, backlog=1024)
            await server.wait_closed()

        threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    def _handler(self, method):
        takes = message_factory.GetMessageClass(method.input_type)
        gives = message_factory.GetMessageClass(method.output_type)
        shape = Cardinality((method.client_streaming, method.server_streaming))
        return Handler(lambda s: self._answer(method, gives, s), shape, takes, gives)

    async def _answer(self, method, gives, stream):
        call, message = Call(stream), await stream.recv_message()
        require(message is not None, "the call has no message")
        shown = json_format.MessageToDict(message, preserving_proto_field_name=True)
        entry = self.admit(
            self.action_of(method.name, message),
            "POST",
            f"/{method.containing_service.full_name}/{method.name}",
            headers=call.headers,
            body=json.dumps(clipped(shown)),
        )
        # grpclib has no public way to misbehave.
        wire = stream._stream
        try:
            replies = self._replies(method.name, message, call, entry)
            await self._send(replies, gives, stream, entry["fault"])
        except NoRoute:
            entry["status"] = 404
            call.end_in_one_packet()
            await wire.send_headers([(":status", "404")], end_stream=True)
            stream._send_trailing_metadata_done = True
            if wire.closable:
                wire.reset_nowait()
        except Dropped:
            wire._transport.close()
        except (GRPCError, Gone) as raised:
            refusal = self.injected("gone") if isinstance(raised, Gone) else raised
            entry["status"], entry["refusal"] = refusal.status.name, refusal.message
            call.end_in_one_packet()
            raise refusal from None
        finally:
            call.over.set_result(None)

    def _replies(self, name, message, call, entry):
        self.authenticate(name, message, call)
        if entry["fault"] in ("429", "500", "quota"):
            raise self.injected(entry["fault"])
        self.validate(message)
        answer = getattr(self, name)(message, call)
        for reply in answer if inspect.isgenerator(answer) else [answer]:
            entry["status"] = 200
            yield reply
        entry["status"] = 200

    async def _send(self, replies, gives, stream, fault):
        if fault in ("lose_reply", "hold_reply"):
            await on_new_thread(list, replies)
            if fault == "hold_reply":
                await asyncio.Event().wait()
            raise Dropped
        date = {"date": email.utils.formatdate(self.now(), usegmt=True)}
        while (reply := await on_new_thread(next, replies, None)) is not None:
            if date:
                await stream.send_initial_metadata(metadata=date)
                date = None
            await stream.send_message(gives(**reply))
            if fault == "cut_stream":
                break
        if fault == "cut_stream":
            raise Dropped
        if not date and stream._cardinality.client_streaming:
            # Go's servers reset the stream here. grpclib would leave it half open.
            await stream.send_trailing_metadata()
            if stream._stream.closable:
                stream._stream.reset_nowait()
