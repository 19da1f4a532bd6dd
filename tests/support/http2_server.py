"""http2_server.py COUNT: HTTP/2 over TLS on loopback, with 100 streams a connection.

It prints its port, and ends when its output is closed. It holds its replies until
COUNT requests are open at once. Each reply is the number of connections so far.
"""

import asyncio
import select
import ssl
import sys

import h2.config
import h2.connection
import h2.events

waiting = []
connections = 0


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        global connections
        connections += 1
        self.transport = transport
        config = h2.config.H2Configuration(client_side=False)
        self.h2 = h2.connection.H2Connection(config)
        self.h2.initiate_connection()
        self.flush()

    def flush(self):
        self.transport.write(self.h2.data_to_send())

    def data_received(self, data):
        for event in self.h2.receive_data(data):
            if isinstance(event, h2.events.StreamEnded):
                waiting.append((self, event.stream_id))
        self.flush()
        if len(waiting) >= int(sys.argv[1]):
            for connection, stream in waiting:
                connection.h2.send_headers(stream, [(":status", "200")])
                connection.h2.send_data(stream, b"%d" % connections, end_stream=True)
                connection.flush()
            waiting.clear()


async def main():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("trusted/own.pem", "key.pem")
    tls.set_alpn_protocols(["h2"])
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Connection, "127.0.0.1", 0, ssl=tls, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    closed = select.poll()
    closed.register(1, 0)
    await asyncio.to_thread(closed.poll)


asyncio.run(main())
