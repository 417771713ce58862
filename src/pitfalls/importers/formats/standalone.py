"""The formats that stand alone, and that a Harbor trial can also hold."""

from pitfalls.importers.files.source import Importer
from pitfalls.importers.formats import (
    adk,
    aiopslab,
    claude_code,
    codex,
    copilot_cli,
    gemini_cli,
    group_chats,
    holmes,
    inspect_logs,
    message_lists,
    mini_swe_agent,
    opencode,
    openhands,
    run_lines,
    stratus,
    swe_agent,
    tau2,
)
from pitfalls.importers.formats.otel import agent_traces as otel

# In the order in which a file is offered to them. Message lists are the loosest, so they come last.
FORMATS: tuple[Importer, ...] = (
    inspect_logs,
    aiopslab,
    otel,
    gemini_cli,
    claude_code,
    codex,
    opencode,
    copilot_cli,
    openhands,
    adk,
    run_lines,
    holmes,
    tau2,
    stratus,
    swe_agent,
    mini_swe_agent,
    group_chats,
    message_lists,
)

# Those in which a run's id is always that of its session or trace, and never made from its content.
KNOWN_BY_ID: tuple[Importer, ...] = (otel, claude_code, codex)

# Those that print a session as a stream and also store it. The two records begin at different moments.
STREAMED: tuple[Importer, ...] = (claude_code, codex, copilot_cli, gemini_cli, opencode)
