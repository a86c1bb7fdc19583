"""`python -m fastmargin.accel`: run a script, a module or a command as Python itself would."""

import argparse
import os
import runpy
import sys
import types

from fastmargin.accel import _mode
from fastmargin.accel._switch import install

_TARGETS = ("-m", "-c")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m fastmargin.accel",
        usage="%(prog)s [--strict] [--report] (script | -m module | -c command) [arguments]",
        description="Run unchanged LightGBM and XGBoost code on fastmargin's engine.",
        allow_abbrev=False,
    )
    parser.add_argument("--strict", action="store_true", help="raise instead of falling back")
    parser.add_argument("--report", action="store_true", help="tell at exit what ran where")
    return parser


def _run_script(path: str) -> None:
    if not sys.flags.safe_path:
        is_file = os.path.isfile(path)  # runpy itself puts a folder or a zip file on the path
        sys.path[:1] = [os.path.dirname(os.path.realpath(path))] if is_file else []
    runpy.run_path(path, run_name="__main__")


def _run_command(command: str) -> None:
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    exec(compile(command, "<string>", "exec"), vars(module))


def main(arguments: list[str]) -> None:
    """Whatever follows the script, the module or the command is theirs."""
    ends = (k for k, each in enumerate(arguments) if each in _TARGETS or each[:1] != "-")
    n_own, parser = next(ends, len(arguments)), _parser()
    options, job = parser.parse_args(arguments[:n_own]), arguments[n_own:]
    if not job or (job[0] in _TARGETS and len(job) == 1):
        parser.error("name a script, a module or a command to run")
    if job[0] not in _TARGETS and not os.path.exists(job[0]):
        parser.error(f"cannot open {job[0]!r}: there is no such file")
    given = _mode.current or _mode.Mode()  # by the environment
    install(strict=options.strict or given.strict, report=options.report or given.report)
    os.environ[_mode.VARIABLE] = str(_mode.current)  # for the Python programs that the job starts
    if job[0] == "-m":
        sys.argv[:] = job[1:]
        runpy.run_module(job[1], run_name="__main__", alter_sys=True)
    elif job[0] == "-c":
        sys.argv[:] = ["-c", *job[2:]]
        _run_command(job[1])
    else:
        sys.argv[:] = job
        _run_script(job[0])


if __name__ == "__main__":
    main(sys.argv[1:])
