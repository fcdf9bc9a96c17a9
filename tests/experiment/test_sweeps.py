import html
import json
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from bovw.config.compose import Request, compose
from bovw.errors import InputError
from bovw.experiment import auditing, writing
from bovw.experiment.trials import plan_trials
from bovw.results.summary import remarks
from lab import outcome, rows, wait_until

# A preprocessing stage that changes nothing, but stops its trial if a file asks for that.
STOPPER = """
import hashlib, os, pathlib
def stage(image, number):
    if pathlib.Path(f"kill_{number}").exists():
        os.kill(os.getpid(), 9)
    if pathlib.Path(f"hang_{number}").exists():
        pathlib.Path("hanging").touch()
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # Compiled code that heeds no signal.
    return image
"""
THREAD_COUNTER = """
import os, threading, cv2, threadpoolctl
def stage(image):
    blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    with open("threads", "a") as file:
        print(f"{os.getpid()}:{threading.get_ident()}", max(blas + [cv2.getNumThreads()]), file=file)
    return image
"""


def planned(*line, file=None):
    if file:
        Path("sweep.yaml").write_text(file)
    return plan_trials(Request.read(file and "sweep.yaml", line, sweeping=True))


def table(folder):
    return [row | {"seconds": None} for row in rows(folder / "leaderboard.csv")]


@pytest.mark.parametrize(
    ("line", "file", "values"),
    [
        (["seed=range(1,4)"], None, ["1", "2", "3"]),
        (["classifiers.svm.C=choice(0.1,1e2)"], None, ["0.1", "100.0"]),
        (["features=sift,[dense_sift,color_stats]"], None, ["sift", "[dense_sift,color_stats]"]),
        (["preprocess=none,blur:sigma=2"], None, ["none", "blur:sigma=2"]),
        (["vocabulary=glob(*)"], None, ["gmm", "kmeans"]),
        ([], "sweep:\n  seed: range(2)", ["0", "1"]),
        ([], "sweep:\n  vocabulary:\n    size: [8, 16]", ["8", "16"]),
        ([], "sweep:\n  classifiers: [svm, [svm, ridge]]", ["svm", "[svm,ridge]"]),
        ([], "hydra:\n  mode: MULTIRUN\n  sweeper:\n    params:\n      seed: 4,5", ["4", "5"]),
        (["seed=7,8", "reduce=none"], "sweep: {seed: [1, 2], reduce: [pca, none]}", ["7", "8"]),
    ],
)
def test_ways_to_name_the_values(lab, line, file, values):
    plans = planned(*line, file=file)
    assert [list(plan.values.values()) for plan in plans] == [[value] for value in values]
    assert len({json.dumps(plan.config.plain()) for plan in plans}) == len(values)


def test_swept_paths_start_where_they_were_written(lab):
    Path("conf").mkdir()
    Path("conf/my.yaml").write_text("sweep: {dataset.path: [a, b]}")
    for line, folder in (([], lab.folder / "conf"), (["dataset.path=a,b"], lab.folder)):
        plans = plan_trials(Request.read("conf/my.yaml", line, sweeping=True))
        assert [plan.config.dataset.path for plan in plans] == [str(folder / "a"), str(folder / "b")]


def test_a_comma_parts_paths_unless_it_is_in_a_folders_name(lab):
    assert len(planned("dataset.path=a,b")) == 2
    Path("a,b").mkdir()
    assert [plan.config.dataset.path for plan in planned("dataset.path=a,b", "seed=0,1")] == [
        str(lab.folder / "a,b")
    ] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("seed=1", "Nothing is swept"),
        ("vocabulary.sise=1,2", "vocabulary.size"),
        ("seed=range(0)", "no values"),
        ("seed=range(1000000000000)", "more than"),
        ("seed=interval(0,1)", "needs a number of trials"),
        ("seed=0,1 dataset.path=nowhere", "does not exist"),
        ("seed=0,1 hydra/launcher=jobllib", "'joblib'"),
        ("seed=0,1 hydra/launcher=joblib hydra.launcher.jobs=2", "n_jobs"),
    ],
)
def test_a_sweep_that_cannot_start_leaves_no_folder(lab, capsys, line, cause):
    assert lab.command("sweep", *line.split()) == 2
    assert cause in capsys.readouterr().err
    assert not Path("outputs").exists()


def test_a_file_with_a_sweep_is_not_one_run(lab):
    Path("my.yaml").write_text("sweep: {seed: [0, 1]}")
    with pytest.raises(InputError, match="bovw sweep"):
        compose("my.yaml")


def test_a_dry_run_tells_what_the_real_one_shares(lab, capsys, monkeypatch):
    axes = "vocabulary.size=8,12", "encoding.levels=0,1", "classifiers.svm.C=1,10", "output=out"
    assert lab.command("sweep", *axes, "--dry-run") == 0
    assert "features 1, vocabulary 2, codes 2, vectors 4, classifiers 8" in capsys.readouterr().out
    assert not lab.cache.exists()

    audits, audit_images = [], auditing.audit_images
    monkeypatch.setattr(
        auditing, "audit_images", lambda *arguments: audits.append(1) or audit_images(*arguments)
    )
    assert lab.command("run", "-m", *axes) == 0
    assert [len(lab.cached(stage)) for stage in ("vocabulary", "weighting")] == [2, 4]
    assert len(audits) == 1
    board = rows(lab.folder / "out/leaderboard.csv")
    assert [path.parent.name for path in Path("out").glob("*/model.npz")] == [board[0]["folder"]]
    alone = lab.run("vocabulary.size=12", "encoding.levels=0", "classifiers.svm.C=10", "cache.dir=other")
    assert outcome(Path("out/trial_6")) == outcome(alone.folder)


def test_failed_trials_are_reported_at_once_and_keep_their_rows(lab, capsys):
    sizes = "vocabulary.size=-1,30000,8,12"
    assert lab.command("sweep", sizes, "vocabulary.samples=30000", "output=out") == 1
    assert ["failed" in line for line in capsys.readouterr().err.splitlines()[1:]] == [
        True,
        True,
        False,
        False,
    ]
    errors = {row["vocabulary.size"]: row["error"] for row in rows(lab.folder / "out/leaderboard.csv")}
    assert [size for size, error in errors.items() if error] == ["-1", "30000"]
    assert len(errors) == 4


def test_a_killed_sweep_is_resumed_by_the_same_command(lab):
    Path("killer.py").write_text(STOPPER)
    axes = "preprocess=killer.stage", "preprocess.0.number=range(1,7)"
    Path("kill_3").touch()
    with lab.start("sweep", *axes) as child:
        assert child.wait() == -signal.SIGKILL
    Path("kill_3").unlink()
    (folder,) = Path("outputs").iterdir()
    finished = {path: path.stat().st_mtime_ns for path in folder.glob("*/result.json")}
    assert len(finished) == 2

    assert lab.command("sweep", *axes) == 0
    assert lab.command("sweep", *axes, "output=unbroken", "cache.dir=other") == 0
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert table(folder) == table(Path("unbroken"))


def test_ctrl_c_ends_even_compiled_code_and_loses_no_finished_trial(lab):
    Path("hanger.py").write_text(STOPPER)
    Path("hang_2").touch()
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with lab.start(
        "sweep", "preprocess=hanger.stage", "preprocess.0.number=1,2", "output=out", prelude=heed
    ) as child:
        wait_until(lambda: Path("hanging").exists() or child.poll() is not None)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.communicate(timeout=120)[1]
        assert child.returncode == 130
    assert [path.parent.name for path in Path("out").glob("*/result.json")] == ["trial_1"]


def test_changed_images_or_values_never_mix_with_an_earlier_sweep(lab, capsys):
    assert lab.command("sweep", "seed=0,1") == 0
    (first,) = Path("outputs").iterdir()
    assert lab.command("sweep", "seed=0,2", f"output={first}") == 2
    (lab.data / "test/class0/00.png").unlink()
    assert lab.command("sweep", "seed=0,1") == 0
    assert len(list(Path("outputs").iterdir())) == 2
    before = table(first)
    assert lab.command("sweep", "seed=0,1", f"output={first}") == 2
    assert "have changed" in capsys.readouterr().err
    assert table(first) == before


def test_joblib_jobs_share_one_thread_budget(lab):
    Path("counter.py").write_text(THREAD_COUNTER)
    words = "preprocess=counter.stage", "seed=0,1,2", "compute.workers=2", "output=out"
    with lab.start("sweep", *words, "hydra/launcher=joblib", "hydra.launcher.n_jobs=8") as child:
        assert child.wait() == 0, child.stderr.read()
    seen = [
        line.split()
        for line in Path("threads").read_text().splitlines()
        if not line.startswith(f"{child.pid}:")
    ]
    assert 1 <= len({thread for thread, _ in seen}) <= 2
    assert {inner for _, inner in seen} == {"1"}
    assert outcome(Path("out/trial_2")) == outcome(lab.run("seed=1", "evaluation.seed=0").folder)


def test_submitit_runs_each_trial_as_a_job_and_a_killed_one_keeps_its_row(lab, monkeypatch):
    Path("configs").mkdir()
    Path("configs/job_killer.py").write_text(STOPPER)
    Path("configs/my.yaml").write_text(
        "defaults:\n  - override hydra/launcher: submitit_local\nhydra:\n  launcher:\n    timeout_min: 10\n"
        "preprocess: job_killer.stage\nsweep:\n  preprocess.0.number: [1, 2]\n"
    )
    Path("kill_2").touch()
    monkeypatch.setattr("submitit.Job._results_timeout_s", 1)
    assert lab.command("sweep", "configs/my.yaml", "output=out") == 1
    assert [row["standing"] for row in rows(Path("out/leaderboard.csv"))] == ["leader", "failed"]
    assert outcome(Path("out/trial_1")) == outcome(lab.run().folder)


def test_trials_with_several_seeds_share_their_splits(lab):
    def split_seeds(*line):
        return [plan.config.split_seed for plan in planned(*line)]

    assert split_seeds("seed=3,4,5") == [3, 3, 3]
    assert split_seeds("seed=3,4", "evaluation.seed=7") == [7, 7]
    assert split_seeds("seed=3,4", "evaluation.seed=null,7") == [3, 7, 3, 7]
    assert lab.command("sweep", "seed=3,4", f"dataset.path={lab.data / 'train'}", "output=out") == 0
    assert len({Path(f"out/trial_{number}/splits.json").read_text() for number in (1, 2)}) == 1
    assert json.loads(Path("out/sweep.json").read_text())["quoted"]["kind"] == "test"


@pytest.mark.parametrize("axis", ["vocabulary.size=12,10,8", "seed=0,1,2", "dataset.max_size=200,300,400"])
@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_trials_from_before_the_data_changed_are_not_ranked(lab, monkeypatch, capsys, axis, launcher):
    write = writing.write_result

    def write_and_relabel(folder, result):
        write(folder, result)
        if folder.name == "trial_2" and (lab.data / "train/class0/00.png").exists():
            (lab.data / "train/class0/00.png").rename(lab.data / "train/class1/moved.png")

    # With one worker, joblib runs its jobs in this process.
    monkeypatch.setattr(writing, "write_result", write_and_relabel)
    words = axis, "output=out", f"hydra/launcher={launcher}"
    assert lab.command("sweep", *words) == 1
    assert "#2, #3 failed: The data set changed" in capsys.readouterr().out
    standings = {row["folder"]: row["standing"] for row in table(Path("out"))}
    assert standings == {"trial_3": "leader", "trial_1": "failed", "trial_2": "failed"}
    assert Path("out/trial_3/model.npz").exists()
    assert lab.command("sweep", *words) == 2
    for name in ("trial_1", "trial_2"):
        shutil.rmtree(Path("out", name))
    assert lab.command("sweep", *words) == 0


def test_a_sweep_says_why_it_starts_anew(lab, capsys):
    assert lab.command("sweep", "seed=0,1") == 0
    assert lab.command("sweep", "seed=0,1") == 0
    assert "not resumed" not in capsys.readouterr().err
    (first,) = Path("outputs").iterdir()
    (lab.data / "test/class0/00.png").unlink()
    assert lab.command("sweep", "seed=0,1") == 0
    assert f"{first} swept the same values, but is not resumed" in capsys.readouterr().err


def test_a_sweep_says_once_what_its_runs_would_say(lab, capsys):
    shutil.copy(lab.data / "test/class0/00.png", lab.data / "train/class1/copy.png")
    (lab.data / "train/class0/<broken>.png").write_bytes(b"no picture")
    said = remarks(lab.run().result)
    assert len(said) >= 4
    assert lab.command("sweep", "vocabulary.size=8,12", "seed=0,1", "output=out", "report=true") == 0
    printed, page = "".join(capsys.readouterr()), Path("out/report.html").read_text(encoding="utf-8")
    assert "<broken>" not in page
    for text in (printed, html.unescape(page)):
        assert [text.count(line) for line in said] == [1] * len(said)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_joblib_workers_end_with_their_sweep_and_it_resumes_at_once(lab, ending):
    Path("hanger.py").write_text(STOPPER)
    Path("hang_2").touch()
    words = "preprocess=hanger.stage", "preprocess.0.number=1,2", "compute.workers=2", "output=out"
    with lab.start("sweep", *words, "hydra/launcher=joblib") as child:
        # One worker is idle by then, and one is in compiled code.
        wait_until(lambda: Path("hanging").exists() and Path("out/trial_1/result.json").exists())
        workers = psutil.Process(child.pid).children(recursive=True)
        assert len(workers) >= 2
        child.send_signal(ending)
        try:
            child.communicate(timeout=120)  # Its pipes stay open for as long as any worker lives.
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
    Path("hang_2").unlink()
    assert lab.command("sweep", *words) == 0
