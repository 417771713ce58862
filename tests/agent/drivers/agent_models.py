"""Scripts for `ModelServer` in the two protocols that Claude Code and Codex speak.

Each has the agent run some shell commands, one a turn, and then gives the answer.
"""

import json

from tests.model_server import Response


def messages_script(commands, answer):
    """Anthropic's Messages API."""

    def script(request):
        done = json.dumps(request["messages"]).count('"type": "tool_result"')
        if request.get("tools") and done < len(commands):
            block = {"type": "tool_use", "id": f"toolu_{done}", "name": "Bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": commands[done]})}
            stop = "tool_use"
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": answer}
            stop = "end_turn"
        usage = {"input_tokens": 1000, "output_tokens": 100}
        message = {"id": f"msg_{done}", "type": "message", "role": "assistant", "model": request["model"]}
        return _stream(
            {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        )

    return script


def responses_script(commands, answer):
    """OpenAI's Responses API. Codex offers its default model one tool, which runs JavaScript that calls the others."""

    def script(request):
        done = sum(item.get("type") == "custom_tool_call_output" for item in request["input"])
        if done < len(commands):
            arguments = json.dumps({"cmd": commands[done], "yield_time_ms": 30_000})
            code = f"text(await tools.exec_command({arguments}))"
            item = {"type": "custom_tool_call", "call_id": f"call_{done}", "name": "exec", "input": code}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
        usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
        return _stream(
            {"type": "response.created", "response": {"id": f"resp_{done}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{done}", "usage": usage}},
        )

    return script


def _stream(*events):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(raw=text.encode(), headers={"Content-Type": "text/event-stream"})
