"""One mock for both ends: the GLM worker, and the lead model in each client's own API.

The lead calls one of our tools as soon as it is offered, and repeats the worker's answer once it has seen it.
"""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

ANSWER = "the-worker-answered"
TOOL = "glm_backend"
SEARCH = "ToolSearch"  # Claude Code offers a server's tools only once the model has asked for them with this.
TASK = "Explain the note"
ARGUMENTS: Json = {"task": TASK, "files": ["note.txt"]}


class Models(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.worker_requests: list[tuple[str | None, str]] = []
        self.lead_requests: list[str] = []
        self.tool = TOOL
        self.arguments = dict(ARGUMENTS)
        self.worker_may_answer = threading.Event()
        self.worker_may_answer.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Models

    def do_POST(self) -> None:
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path.startswith("/glm/"):
            self.server.worker_requests.append((self.headers["Authorization"], text))
            self.server.worker_may_answer.wait()
            self.stream(chat(None, ANSWER))
            return
        apis = {"/messages": messages, "/responses": responses, "streamGenerateContent": gemini, "/completions": chat}
        api = next((api for end, api in apis.items() if self.path.split("?")[0].endswith(end)), None)
        if api is None:
            self.send_error(404)
            return
        self.server.lead_requests.append(text)
        offered = json.loads(text).get("tools")
        tool = None if TASK in text else self.next_call(offered)
        self.stream(api(tool, f"The lead saw {ANSWER}" if ANSWER in text else "The lead saw nothing"))

    def next_call(self, offered: Any) -> Json | None:
        if tool := find_tool(offered, self.server.tool):
            return tool | {"arguments": self.server.arguments}
        if search := find_tool(offered, SEARCH):
            return search | {"arguments": {"query": f"select:mcp__glm-crew__{self.server.tool}"}}
        return None

    def stream(self, events: Iterator[Json]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def find_tool(offered: Any, name: str) -> Json | None:
    """A tool's name as this client spells it, with its namespace if it has one."""
    if isinstance(offered, list):
        return next(filter(None, (find_tool(each, name) for each in offered)), None)
    if not isinstance(offered, dict):
        return None
    if str(offered.get("name")).endswith(name):
        return {"name": offered["name"]}
    found = find_tool(list(offered.values()), name)
    return found | {"namespace": offered["name"]} if found and offered.get("type") == "namespace" else found


def chat(tool: Json | None, text: str) -> Iterator[Json]:
    delta: Json = {"content": text}
    if tool:
        function = tool | {"arguments": json.dumps(tool["arguments"])}
        delta = {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
    yield {"id": "1", "choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
    yield {"id": "1", "choices": [end], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}


def messages(tool: Json | None, text: str) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": text}
    if tool:
        block = {"type": "tool_use", "name": tool["name"], "id": f"toolu_{tool['name']}", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool["arguments"])}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    yield {"type": "message_start", "message": start}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses(tool: Json | None, text: str) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    if tool:
        item = tool | {"type": "function_call", "call_id": "call_1", "arguments": json.dumps(tool["arguments"])}
    yield {"type": "response.created", "response": {"id": "resp_1"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "resp_1"}}


def gemini(tool: Json | None, text: str) -> Iterator[Json]:
    part = {"functionCall": {"name": tool["name"], "args": tool["arguments"]}} if tool else {"text": text}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
