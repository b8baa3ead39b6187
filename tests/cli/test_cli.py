"""The installed command, run as users run it."""

import contextlib
import gzip
import json
import os
import signal
import subprocess
from importlib.metadata import version

import pytest
from commands import COMMAND, run
from pytest import approx

import likelier as lk


def test_compare_passes_on_its_options():
    done = run(
        "compare new=45/1,057 --control old old=27/1055 --lower-is-better --single-look --classical"
        " --prior 2,30 --threshold 1% --split old=1,new=1 --format json"
    )
    options = {"control": "old", "prior": (2, 30), "threshold": "1%"}
    flags = {"lower_is_better": True, "single_look": True, "classical": True}
    expected = lk.compare({"new": (45, 1057), "old": (27, 1055)}, **options, **flags)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == expected.to_dict()


def test_analyze_decides_cookie_cats(write):
    # Players of Cookie Cats (Tactile Entertainment) who came back after a week, from its totals.
    rows = ["gate_30,True"] * 8502 + ["gate_30,False"] * 36_198
    rows += ["gate_40,True"] * 8279 + ["gate_40,False"] * 37_210
    path = write("userid,version,retention_7\n" + "".join(f"{i},{x}\n" for i, x in enumerate(rows)))
    data = json.loads(
        run(f"analyze {path} --variant version --metric retention_7 --format json").stdout
    )
    assert data["verdict"]["choice"] == "gate_30"
    assert data["metrics"][0]["face_value"]["prob_best"] == approx(1 - 0.99922266, abs=5e-9)


def test_analyze_passes_on_its_options(write):
    path = write("ad,left,n\nx,50,1000\ny,70,1000\ny,,9\nz,60,2000\n")
    done = run(
        f"analyze {path} --variant ad --metric rate:left --trials n --missing drop --control y"
        " --lower-is-better left --split any --pooling none --max-error 5% --format markdown"
    )
    assert done.stdout.startswith("**Winner.** Ship z: it is proven better than the control, y.")
    assert "pooled" not in done.stdout


def test_any_verdict_exits_with_zero_and_csv_does_not_hide_its_checks():
    done = run("compare 450/9000 120/1000 --format csv")
    assert done.returncode == 0
    assert done.stdout.splitlines()[1].endswith(",A,invalid,")
    assert "does not match an equal split" in done.stderr


def test_a_narrow_terminal_cuts_no_figure():
    assert "+4.3 to +165%" in run("compare A=27/1055 B=45/1057 --pooling none", COLUMNS="40").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare A=12/9 B=1/10", "Variant 'A' has 12 successes of 9 trials"),
        ("compare A=-1/10 B=1/10", "Variant 'A' has -1 successes"),
        ("compare A=2.5/10 B=1/10", "Variant 'A' has 2.5 successes"),
        ("compare A=2.000/9.000 B=1/10", "Cannot read 'A=2.000/9.000'"),
        ("compare A=1/10 --formt json B=1/10", "Did you mean --format?"),
        ("compare A=1/10", "at least two variants"),
        ("compare A=1/10 A=2/10", "Two variants are named 'A'"),
        ("compare A=5% B=6%", "like A=27/1055"),
        ("analyze nowhere.csv --variant a --metric b", "Cannot read nowhere.csv"),
    ],
)
def test_bad_input_gets_one_message(line, cause):
    done = run(line)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_help_and_version():
    assert "likelier compare A=27/1055 B=45/1057" in run("compare --help").stdout
    assert run("--version").stdout == f"likelier {version('likelier')}\n"


def test_completion_works_in_bash(tmp_path):
    script = tmp_path / "completion"
    assert (
        run(f"--install-completion --shell bash --output {script}", HOME=tmp_path).returncode == 0
    )
    typed = "COMP_WORDS=(likelier compare --sing); COMP_CWORD=2; _likelier; echo $COMPREPLY"
    done = subprocess.run(
        ["bash", "-c", f"source {script}; {typed}"], capture_output=True, check=True
    )
    assert done.stdout == b"--single-look\n"


def test_compare_starts_without_the_slow_imports():
    done = run("compare A=1/10 B=2/10 C=9/20", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"scipy.stats", "scipy.optimize", "polars", "narwhals"}


def test_the_printed_command_can_be_copied(write):
    path = write("Test Group,day 1,it's $HOME\nA,1,1\nB,0,1\n", "my data.csv")
    refusal = subprocess.run(
        [COMMAND, "analyze", path], capture_output=True, text=True, check=False
    )
    assert refusal.returncode == 2
    line = refusal.stderr.splitlines()[-1].replace("likelier", str(COMMAND), 1)
    done = subprocess.run(line, shell=True, capture_output=True, text=True, check=True)
    assert "day 1" in done.stdout


def test_standard_input_and_events(write):
    events = write("user_id,event,time\n1,buy,2025-01-02\n2,buy,2024-12-31\n")
    done = subprocess.run(
        [COMMAND, "analyze", "-", "--events", events, "--metric", "buy", "--format", "json"],
        input="user_id,variant,time\n1,A,2025-01-01\n2,B,2025-01-01\n".encode("utf-16"),
        capture_output=True,
        check=True,
    )
    assert [x["observed"] for x in json.loads(done.stdout)["metrics"][0]["variants"]] == [1, 0]


def test_a_long_read_shows_progress_and_ends_cleanly_on_ctrl_c(tmp_path):
    pty = pytest.importorskip("pty")
    path, scratch = tmp_path / "long.csv.gz", tmp_path / "scratch"
    scratch.mkdir()
    rows = gzip.compress(b"A,1\nB,0\n" * 2_000_000)
    path.write_bytes(gzip.compress(b"group,bought\n") + rows * 25)
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "TMPDIR": str(scratch)}
    with (
        path.open("rb") as piped,
        subprocess.Popen(
            [COMMAND, "analyze", "-", "--variant", "group", "--metric", "bought"],
            stdin=piped,
            stdout=subprocess.PIPE,
            stderr=terminal,
            env=environment,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        ) as process,
    ):
        os.close(terminal)
        shown = b""
        while b" rows" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # the terminal closes with the process
            while more := os.read(screen, 4096):
                shown += more
        assert (process.wait(), process.stdout.read()) == (130, b"")
    os.close(screen)
    assert b"Traceback" not in shown
    assert b"\x1b[?25h" in shown  # the cursor is back
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare 1/10 2/10 >/dev/full", "could not be written"),
        ("analyze - <&-", "input is closed"),
    ],
)
def test_a_stream_that_fails_gets_one_message(line, cause):
    done = subprocess.run(
        ["sh", "-c", f'"$0" {line}', COMMAND], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr


def test_the_copy_of_standard_input_is_removed_on_sigterm(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [COMMAND, "analyze", "-"], stdin=subprocess.PIPE, env=environment
    ) as process:
        process.stdin.write(b"A,1\n" * 100_000)  # more than a pipe holds, so the copy has begun
        assert [*tmp_path.iterdir()]
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not [*tmp_path.iterdir()]
