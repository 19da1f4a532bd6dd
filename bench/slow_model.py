"""A model on loopback that answers `ok` after SECONDS. It prints its address.

It closes each connection, since PraisonAI loses answers on ones that are kept.
"""

import asyncio
import json
import re
import sys

USAGE = {"prompt_tokens": 7, "completion_tokens": 1, "total_tokens": 8}


def chat_reply(streamed: bool) -> dict[str, object]:
    said = {"role": "assistant", "content": "ok"}
    choice = {"index": 0, "delta" if streamed else "message": said}
    return {"choices": [{**choice, "finish_reason": "stop"}], "usage": USAGE}


def responses_reply() -> dict[str, object]:
    text = {"type": "output_text", "text": "ok", "annotations": []}
    said = {"type": "message", "role": "assistant", "content": [text]}
    return {"status": "completed", "output": [said]}


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
    length = int(re.findall(r"content-length: *(\d+)", head)[0])
    streamed = json.loads(await reader.readexactly(length)).get("stream", False)
    await asyncio.sleep(float(sys.argv[1]))
    reply = responses_reply() if "/responses" in head else chat_reply(streamed)
    kind, body = "application/json", json.dumps({"id": "1", "model": "m", **reply})
    if streamed:
        kind, body = "text/event-stream", f"data: {body}\n\ndata: [DONE]\n\n"
    writer.write(
        f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nConnection: close\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main())
