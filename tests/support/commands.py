"""Run `colorpoly` or `audit` in a process of its own, forked from one that has done the slow imports."""

import multiprocessing
import os
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path
from subprocess import CompletedProcess

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        "audit.api",
        "scipy.sparse",
        "jsonschema",
        "colorpoly.training",
        "hypothesis",
        "lightgbm",
        "onnx",
        "pandas",
        "rich",
        "typer",
    ]
)


def run(command, *arguments, cwd=".", env=os.environ):
    argv = [command, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = PROCESSES.Process(target=_main, args=(argv, Path(cwd).resolve(), dict(env), outputs))
        process.start()
        process.join(300)
        process.kill()
        return CompletedProcess(argv, process.exitcode, *(path.read_text() for path in outputs))


def _main(argv, cwd, environment, outputs):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = argv
    (script,) = entry_points(group="console_scripts", name=argv[0])
    script.load()()
