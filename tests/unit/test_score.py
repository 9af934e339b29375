"""`upstander score`, as a user runs it."""

import os
import pty
import subprocess
import sys

from tests.support.posts import ABUSIVE, CLEAN
from tests.support.processes import json_lines, upstander


def test_wordless_and_foreign_texts_beside_an_insult():
    texts = ["", "   ", "🌙", "今日はいい天気ですね", ABUSIVE]
    done = upstander("score", *(part for text in texts for part in ("--text", text)))
    results = json_lines(done.stdout)
    assert [result["action"] for result in results] == ["allow"] * 4 + ["flag"]
    assert [result.get("unreadable") for result in results] == [None, None, None, True, None]
    assert list(results[-1]) == ["id", "action", "score", "categories", "evidence"]
    assert " on cpu" in done.stderr or " on cuda" in done.stderr


def test_a_bad_row_is_named_and_the_others_are_scored_in_order(tmp_path):
    file = tmp_path / "posts.jsonl"
    file.write_text(f'{{"id": "a", "text": "{ABUSIVE}"}}\n{{"txet": "x"}}\n{{"text": "{CLEAN}"}}\n')
    done = upstander("score", file, status=1)
    assert [(r["id"], r["action"]) for r in json_lines(done.stdout)] == [
        ("a", "flag"),
        ("3", "allow"),
    ]
    assert "posts.jsonl, line 2: there is no text" in done.stderr


def test_a_missing_file_is_one_line(tmp_path):
    assert "No such file" in upstander("score", tmp_path / "gone.csv", status=1).stderr


def test_a_pipe_is_answered_while_it_is_still_open():
    command = [sys.executable, "-m", "upstander", "score", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        print(ABUSIVE, file=run.stdin, flush=True)
        assert json_lines(run.stdout.readline())[0]["action"] == "flag"
    assert run.returncode == 0


def test_a_terminal_gets_a_table_in_which_text_stays_text():
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "upstander",
        "score",
        "--text",
        "[red]a\x1b]0;b\x07\u202e :smile:",
    ]
    subprocess.run(command, stdout=theirs, check=True)
    shown = os.read(ours, 10_000).decode()
    assert "ACTION" in shown
    assert "[red]a ]0;b   :smile:" in shown


def test_serving_imports_no_training_library():
    code = "import sys, upstander.cli.main, upstander.stream.worker; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"tensorflow", "keras", "upstander_training"} & set(loaded.stdout.split())
