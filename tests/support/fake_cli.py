"""A scripted CLI, for the faults that the real one cannot be made to produce. The prompt names the fault."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

HERE = Path(sys.argv[0]).parent
ARGUMENTS = sys.argv[1:]


def say(**message):
    print(json.dumps(message), flush=True)


def result(text, session):
    say(type="result", subtype="success", is_error=False, result=text, session_id=session)


def other_session(session):
    reported = str(uuid.uuid4())
    transcript = Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", "fake", f"{reported}.jsonl")
    transcript.parent.mkdir(parents=True, exist_ok=True)
    transcript.write_text("{}\n")
    result(reported, reported)


def arguments(session):
    result(" ".join(ARGUMENTS), session)


def never_exit(session):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    result(str(os.getpid()), session)
    time.sleep(600)


def leave_grandchild(session):
    stubborn = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
    (HERE / "grandchild").write_text(
        str(subprocess.Popen([sys.executable, "-c", stubborn], start_new_session=True).pid)
    )
    sys.exit(3)


def flood(session):
    print("noise " * 180_000, file=sys.stderr, flush=True)
    say(type="novelty", detail=[1])
    print("not JSON at all", flush=True)
    message = {"type": "result", "subtype": "success", "result": "é" * 7_800_000, "session_id": session}
    line = json.dumps(message, ensure_ascii=False).encode() + b"\n"
    split = line.index("é".encode()) + 1
    for piece in line[:split], line[split:]:
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
        time.sleep(0.05)


def crash(session):
    sys.exit(f"out of memory while using {os.environ['CLAUDE_CODE_OAUTH_TOKEN']}")


def converse():
    session = ARGUMENTS[ARGUMENTS.index("--session-id") + 1] if "--session-id" in ARGUMENTS else None
    for line in sys.stdin:
        if (message := json.loads(line))["type"] == "user":
            say(type="system", subtype="init", session_id=session)
            globals()[message["message"]["content"][0]["text"]](session)


if ARGUMENTS == ["--version"]:
    print((HERE / "version").read_text(), "(Claude Code)")
elif ARGUMENTS != ["auth", "status"]:
    converse()
