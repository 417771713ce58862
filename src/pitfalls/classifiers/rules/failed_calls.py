"""Which calls failed, and whether the agent's code or its memory was the cause. The rules for both ask here.

Some harnesses report each failed attempt with its kind. Others leave a flag, an exit code or only the output, and an
output can also hold the diagnosed system's errors. So a complaint counts only when it is about this very call.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from pitfalls.classifiers.evidence.excerpts import first_line, last_line, line_at
from pitfalls.taxonomy.label import Occurrence
from pitfalls.taxonomy.run import ErrorKind, Part, Run, Step

_ENDS = 3000  # complaints stand at the start or the end of an output

_PYTHON_TOOL = re.compile(r"python|jupyter|notebook|code_?(?:interpreter|exec)|(?:run|execute)_?code", re.IGNORECASE)
_EXCEPTION = re.compile(r"^(?:\w{1,40}\.){0,6}\w{0,60}(?:Error|Exception|Invalid|Datetime)(?::|$)", re.MULTILINE)
_FRAME = re.compile(r'File "([^"\n]{1,300})", line \d|(Cell In ?\[|<ipython-input-)')
_SCRIPT = re.compile(r"\b(?:python[\d.]{0,5}|uv run)(?: -[uB])? (?:\S{0,200}/)?([\w.-]{1,100}\.py)\b")
_TESTS = re.compile(r"\b(?:pytest|unittest|tox|jest|vitest|(?:npm|yarn|pnpm|go|cargo|make|mvn)(?: run)? test)\b")
_SEARCH = re.compile(r"\b(?:[ezf]?grep|rg|find|lsd?|which|diff|cmp|test|pgrep|glob)\b", re.IGNORECASE)
_LOGS = re.compile(r"(?<![a-z])(?:logs?|syslog|journalctl|dmesg|loki|describe|events)(?![a-z])", re.IGNORECASE)
_NOT_THE_CODE = re.compile(
    r"permission|not permitted|denied|forbidden|rejected|refus|interrupted|cancel|timed? ?out|too (?:large|long)"
    r"|exceeds|has not been read",
    re.IGNORECASE,
)

# "awk: line 1: syntax error": a program gives its name, then what it could not make sense of.
_PROGRAM_SAYS = re.compile(
    r"(?:^|failed: )(?:/[\w/]{1,40}/)?([\w.()-]{1,30}):([^\n]{0,300}?)"
    r"(syntax error|parse error|compile error|command not found|: not found|unexpected EOF|unterminated|unmatched"
    r"|bad substitution|(?:invalid|illegal|unknown|unrecognized) (?:option|argument|predicate|command|date|regular)"
    r"|missing (?:operand|argument)|No such file or directory|(?:cannot|can't) (?:open|read|index|iterate)"
    r"|no matches found|memory exhausted|out of memory|Cannot allocate memory|\d Killed)([^\n]{0,100})",
    re.IGNORECASE | re.MULTILINE,
)
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ash", "(eval)"})
_PROBES = frozenset({"ls", "lsd", "find", "stat", "which", "du"})  # for these, a missing file is an answer
# A harness, a command-line client or a query engine turns the call down as malformed.
_MALFORMED = re.compile(
    r"InputValidationError|Error parsing response|failed to parse function arguments|No such tool|Unknown tool"
    r"|Code execution failed at line|Error in code parsing"
    r"|is not a valid tool|is not recognized as (?:an internal|the name)|(?:executable file|binary) not found"
    r"|^(?:<tool_use_error>)?File does not exist"
    r"|(?:Parser|Binder|Catalog|Conversion|IO|Invalid Input|Out of Memory) Error: |You have an error in your SQL"
    r"|\"errorType\": ?\"bad_data\"|parse error at (?:line|char)|\d:\d{1,5}: parse error"
    r"|^\W{0,3}(?i:(?:parse )?error\b[^\n]{0,120}?(?:unknown (?:shorthand )?(?:flag|command)|unrecognized arguments"
    r"|unexpected (?:keyword )?argument|doesn't have a resource type|syntax error|no such (?:table|column)"
    r"|(?:relation|column) \S{1,80} does not exist|invalid (?:query|argument|parameter)|validation error"
    r"|missing \d{0,2} ?required|file \S{1,200} not found))",
    re.MULTILINE,
)
# A framework answers in the tool's place, because the arguments do not fit it. Many pass that on as a good result.
_ARGUMENTS_REFUSED = re.compile(
    r"(?:(?:tool call failed|error(?: executing| invoking| calling)? tool|error: |an error occurred)[^\n]{0,120}?)?"
    r"(?:\d{1,3} validation errors? for \w|input validation error|invalid (?:json input|arguments) for tool)"
    r"|error invoking tool '|mcp error -32602",
    re.IGNORECASE,
)
_MEMORY = re.compile(r"MemoryError|Unable to allocate|out of memory|memory exhausted|allocate memory|\bKilled", re.I)
_SIGKILL, _NOT_A_COMMAND = 137, 127  # exit codes
_KILLS_FOR_OTHER_REASONS = re.compile(r"timeout|kill|kubectl|docker|ssh")
_CODE_WORD = re.compile(r"[\w.-]+")
_SUBJECT_WORD = re.compile(r"[a-zA-Z][\w.-]+")
_OPENING = 500  # characters; of a call that is not known to have failed, only these can be a refusal


@dataclass(frozen=True, slots=True)
class Failure:
    kind: ErrorKind  # OTHER: the call failed, and the record does not say whose fault that was
    occurrence: Occurrence


def failures(run: Run) -> Iterator[Failure]:
    """Every failure that the agent may have caused, in order."""
    for step in run.steps:
        for error in step.errors:
            if error.kind in (ErrorKind.CODE, ErrorKind.MEMORY):
                quote = _last_exception(error.text) or last_line(error.text)
                yield Failure(error.kind, Occurrence(step=step.number, part=Part.ERROR, quote=quote))
        made_a_call = step.tool or step.code
        if made_a_call and not step.errors:
            failure = _failed_call(step)
            if failure:
                yield failure


def call_failed(step: Step) -> bool:
    """Whether the step's call is marked as failed, or its output shows that it could not run."""
    return _known_to_have_failed(step) or bool(step.errors) or _failed_call(step) is not None


def _failed_call(step: Step) -> Failure | None:
    """The failure of a call for which the harness reported no error, read from its output and exit code."""
    output = _both_ends(step.output)
    quote = _own_exception(step, output) or _complaint(step, output)
    kind: ErrorKind | None
    if quote:
        kind = ErrorKind.MEMORY if _MEMORY.search(quote) else ErrorKind.CODE
    else:
        kind = _kind_of_silent_failure(step, output)
    if kind is None:
        return None
    part = Part.OUTPUT if step.output.strip() else Part.CODE
    quote = quote or last_line(step.output) or first_line(step.code)
    return Failure(kind, Occurrence(step=step.number, part=part, quote=quote))


def _both_ends(output: str) -> str:
    if len(output) < 2 * _ENDS:
        return output
    return f"{output[:_ENDS]}\n{output[-_ENDS:]}"


def _known_to_have_failed(step: Step) -> bool:
    return step.failed or bool(step.exit_code)


def _kind_of_silent_failure(step: Step, output: str) -> ErrorKind | None:
    """The cause of a failure that no line of output explains. None when the agent did nothing wrong."""
    if not _known_to_have_failed(step):
        return None
    if _NOT_THE_CODE.search(output) or _TESTS.search(step.code):
        return None
    if step.exit_code == _SIGKILL and not _KILLS_FOR_OTHER_REASONS.search(step.code):
        return ErrorKind.MEMORY
    if step.exit_code == _NOT_A_COMMAND:
        return ErrorKind.CODE
    if _SEARCH.search(f"{step.tool} {step.code}"):
        return None  # a search that finds nothing fails too
    return ErrorKind.OTHER


def _own_exception(step: Step, output: str) -> str | None:
    """A Python exception whose traceback runs through the code that this call ran."""
    failed = _known_to_have_failed(step)
    may_hold_one = failed or 'File "' in output or "Traceback" in output
    if not may_hold_one or _TESTS.search(step.code):
        return None
    in_python = bool(_PYTHON_TOOL.search(step.tool))
    python_failed = in_python and failed and not _NOT_THE_CODE.search(last_line(output))
    if python_failed or _has_own_frame(output, step.code, in_python):
        return _last_exception(output) or last_line(output)
    return None


def _has_own_frame(output: str, code: str, in_python: bool) -> bool:
    own_files = set(_SCRIPT.findall(code))
    if in_python or "python" in code:
        own_files |= {"<string>", "<stdin>", "<cell>"}
    for path, notebook_cell in _FRAME.findall(output):
        file_name = path.rpartition("/")[2]
        if file_name in own_files or (notebook_cell and in_python):
            return True
    return False


def _complaint(step: Step, output: str) -> str | None:
    """The line in which the shell, a program of this command or the tool says that it could not do it."""
    if step.exit_code is None and _ARGUMENTS_REFUSED.match(output):
        return first_line(output)
    if _known_to_have_failed(step):
        errors_are_its_own = True
    elif _PYTHON_TOOL.search(step.tool):
        return None  # Python fails with an exception; anything else is what the code printed
    else:
        # An error among logs, or from a call that succeeded, is taken to be the diagnosed system's.
        errors_are_its_own = step.exit_code != 0 and not _LOGS.search(f"{step.tool} {step.code}")
    return _program_complaint(step, output, errors_are_its_own) or _tool_refusal(step, output, errors_are_its_own)


def _program_complaint(step: Step, output: str, errors_are_its_own: bool) -> str | None:
    code_words = set(_CODE_WORD.findall(step.code.replace("\\n", " ")))
    for match in _PROGRAM_SAYS.finditer(output):
        program, before, _complaint_words, after = match.groups()
        if program in _SHELLS:
            subject = set(_SUBJECT_WORD.findall(f"{before} {after}")) - {"line"}
            about_this_call = errors_are_its_own or bool(subject & code_words)
        else:
            about_this_call = program in code_words and program not in _PROBES
        if about_this_call:
            return line_at(output, match.start(3))
    return None


def _tool_refusal(step: Step, output: str, errors_are_its_own: bool) -> str | None:
    """The line in which the tool turns the call down as malformed."""
    if not errors_are_its_own:
        # A short reply from a tool that was asked for logs can still be the tool's own.
        if step.exit_code is not None or not _is_short_error(output):
            return None
        output = first_line(output)
    searched = output if _known_to_have_failed(step) else output[:_OPENING]
    refusal = _refusal_in(searched)
    return line_at(output, refusal.end() - 1) if refusal else None


@lru_cache(maxsize=256)  # the slowest search here, and several rules read the same run
def _refusal_in(output: str) -> re.Match[str] | None:
    return _MALFORMED.search(output)


def _is_short_error(output: str) -> bool:
    return output.lower().startswith(("error:", "error parsing")) and output.strip().count("\n") < 2


def _last_exception(text: str) -> str | None:
    raised = list(_EXCEPTION.finditer(text))
    return line_at(text, raised[-1].start()) if raised else None
