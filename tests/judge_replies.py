"""What a judge might reply to a request, for scripts of tests.model_server."""

import json
import re


def run_text(request):
    return request["messages"][1]["content"]


def asked(request):
    lists = re.findall(r"Give verdicts on these pitfalls: (.*)\.", run_text(request))
    return lists[-1].split(", ") if lists else []


def asks_decisive(request):
    return "Name its decisive step." in run_text(request)


def is_repair(request):
    return "its quotes are not in the run" in run_text(request)


def present(quote, step=1, part="output", confidence=0.9):
    evidence = [{"step": step, "part": part, "quote": quote}]
    return {"evidence": evidence, "reason": "It shows.", "verdict": "present", "confidence": confidence}


def absent(confidence=0.8):
    return {"evidence": [], "reason": "No sign of it.", "verdict": "absent", "confidence": confidence}


def lost_at(quote, step=1, part="output", pitfall="none"):
    return {
        "step": step,
        "part": part,
        "quote": quote,
        "reason": "It turned away.",
        "pitfall": pitfall,
        "confidence": 0.7,
    }


def graded(grade, quote):
    return {"step": 0, "part": "conclusion", "quote": quote, "reason": "So it says.", "grade": grade, "confidence": 0.9}


def asks_grade(request):
    return "grade it against the truth" in run_text(request)


def reply(request, notes=(), decisive=None, grade=None, **findings):
    """Every pitfall that was asked about is absent, but for those given. A step or a grade is there only if given."""
    verdicts = {pitfall: findings.get(pitfall, absent()) for pitfall in asked(request)}
    step = {"decisive_step": decisive} if decisive and asks_decisive(request) else {}
    answer = {"answer_grade": grade} if grade and asks_grade(request) else {}
    return json.dumps({"reading": "", **answer, "verdicts": verdicts, **step, "notes": list(notes)})


def quoting_reply(request):
    """A reply of the usual size: five pitfalls present, with three true quotes each, a third of them misplaced."""
    parts = re.findall(r"^\[\d{6,} step (\d+) (\w+)\]\n(.{20,150})", run_text(request), re.MULTILINE)
    quotes = [{"step": int(step), "part": part, "quote": text} for step, part, text in parts if part != "about"]
    findings = {}
    for number, pitfall in enumerate(asked(request)[:5] if quotes else []):
        first, second, third = (quotes[(number * 7 + n * 11) % len(quotes)] for n in range(3))
        evidence = [first, second, {**third, "step": third["step"] + 1, "quote": " ".join(third["quote"].split())}]
        findings[pitfall] = {**present(""), "evidence": evidence, "reason": "The step shows it plainly. " * 6}
    notes = [{**quote, "flaw": "A flaw of method."} for quote in quotes[:2]]
    return reply(request, notes, lost_at(**quotes[-1]) if quotes else None, **findings)
