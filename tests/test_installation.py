"""What an installation says about itself, and what it does when part of the build is missing."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastmargin
from fastmargin._kernels.runtime import threads


def test_show_versions_names_the_path_in_use(vector_path, capsys):
    fastmargin.show_versions()
    facts = dict(line.strip().split(": ") for line in capsys.readouterr().out.splitlines())
    assert facts["vector path"] == vector_path
    assert facts["OpenMP"].startswith("yes") == bool(threads.openmp_version())
    assert int(facts["threads"]) == threads.team_for(None).size


def test_asking_for_threads_without_openmp_warns(monkeypatch, recwarn):
    monkeypatch.setattr(threads, "openmp_version", lambda: 0)
    assert threads.thread_count(None) == threads.thread_count(1) == 1
    assert not recwarn
    for n_jobs in (2, -1):
        with pytest.warns(RuntimeWarning, match=f"n_jobs={n_jobs} .* without OpenMP"):
            assert threads.thread_count(n_jobs) == 1


def test_importing_unbuilt_sources_names_the_cause(tmp_path):
    binaries = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(Path(fastmargin.__file__).parent, tmp_path / "fastmargin", ignore=binaries)
    command = [sys.executable, "-c", "from fastmargin import FastMarginClassifier"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "has no compiled kernels" in result.stderr


def test_the_quickstart_beats_guessing(capsys):
    runpy.run_path(Path(__file__).parents[1] / "examples/quickstart.py", run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > 0.75
