"""The ways to turn the accelerator on, and where it carries over to."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import lightgbm
import pytest

from fastmargin import accel
from fastmargin.accel import _mode, _switch

FIT = """
def fit(_=None):
    import lightgbm, numpy
    rows = numpy.arange(100.0)[:, None]
    lightgbm.train({"verbose": -1}, lightgbm.Dataset(rows, rows[:, 0]), 3)

def rounds():
    import fastmargin.accel
    return sum(each.rounds for each in fastmargin.accel.report() if each.engine == "fastmargin")
"""


@pytest.fixture
def run(tmp_path):
    def run(script, *arguments, **environment):
        (tmp_path / "job.py").write_text(FIT + textwrap.dedent(script))
        command = [sys.executable, *(arguments or ["job.py"])]
        options = {"capture_output": True, "text": True, "timeout": 300}
        return subprocess.run(command, cwd=tmp_path, env=os.environ | environment, **options)

    return run


@pytest.mark.parametrize("job", [["job.py"], ["-m", "job"]])
def test_the_launcher_passes_arguments_and_status_through(run, job):
    script = """
        import sys
        print(__name__, sys.argv[1:], [*sys.modules.keys() & {"numpy", "lightgbm"}])
        sys.exit(7)
    """
    done = run(script, "-m", "fastmargin.accel", *job, "--strict", "-m", "a b")
    assert (done.returncode, done.stdout) == (7, "__main__ ['--strict', '-m', 'a b'] []\n")


def test_the_launcher_reports_at_exit(run):
    done = run("fit()", "-m", "fastmargin.accel", "--report", "--strict", "job.py")
    assert ["lightgbm.train", "fastmargin", "1", "3"] in [
        line.split()[:4] for line in done.stderr.splitlines()
    ]


def test_the_launcher_names_a_missing_script(run):
    done = run("", "-m", "fastmargin.accel", "absent.py")
    assert done.returncode == 2 and "absent.py" in done.stderr


def test_the_environment_turns_it_on(run):
    """An installation puts the .pth file where Python finds it. A bare checkout does not."""
    script = """
        import site, sys
        if "fastmargin.accel" not in sys.modules:
            site.addpackage(sys.argv[1], "fastmargin_accel.pth", set())
        fit()
        print(rounds())
    """
    done = run(script, "job.py", str(Path(accel.__file__).parent), FASTMARGIN_ACCEL="1")
    assert done.stdout == "3\n", done.stderr


def test_workers_follow(run):
    script = """
        if __name__ == "__main__":
            import multiprocessing, joblib, fastmargin.accel

            parallel = joblib.Parallel(2)
            parallel(joblib.delayed(abs)(k) for k in range(4))  # workers from before
            with fastmargin.accel.installed():
                parallel([joblib.delayed(fit)()])
                print(rounds())
                for method in {"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}:
                    with multiprocessing.get_context(method).Pool(1) as pool:
                        pool.apply(fit)
                print(rounds())
            parallel([joblib.delayed(fit)()])
            print(rounds())
    """
    done, total = run(script), 9 if hasattr(os, "fork") else 6
    assert done.stdout.split() == ["3", str(total), str(total)], done.stderr


def test_a_notebook_loads_it(fresh_ledger):
    shell = pytest.importorskip("IPython").InteractiveShell()
    shell.run_line_magic("load_ext", "fastmargin.accel")
    assert accel.is_installed()
    shell.run_line_magic("unload_ext", "fastmargin.accel")
    assert not accel.is_installed()


def test_blocks_nest_and_leave_the_peer_as_it_was(fresh_ledger):
    before = dict(vars(lightgbm.Dataset)), list(sys.meta_path), dict(os.environ)
    with accel.installed():
        with accel.installed(strict=True):
            assert _mode.current.strict
        assert accel.is_installed() and not _mode.current.strict
    assert (vars(lightgbm.Dataset), sys.meta_path, os.environ) == before


@pytest.mark.parametrize("version", ["9.0.0", "3.3.5"])
def test_an_untested_version_warns_once(version, fresh_ledger, monkeypatch, recwarn):
    monkeypatch.setattr(lightgbm, "__version__", version)
    monkeypatch.setattr(_switch, "_warned", set())
    original = lightgbm.Dataset.construct
    for _ in range(2):
        with accel.installed():
            assert (lightgbm.Dataset.construct is original) == (version == "3.3.5")
    assert sum(version in str(each.message) for each in recwarn) == 1


def test_a_misspelt_mode_is_refused():
    assert _mode.parsed("Strict, report") == _mode.Mode(True, True) and not _mode.parsed("0")
    with pytest.raises(ValueError, match=r"FASTMARGIN_ACCEL.*'strikt'"):
        _mode.parsed("strikt")
