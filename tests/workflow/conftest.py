import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

PARTS = ["config", "envs", "examples", "profiles", "src", "workflow"]


class Clone:
    """A copy of the checkout whose code may be edited, and in which Snakemake runs."""

    def __init__(self, root, folder):
        self.folder = folder
        shutil.copy2(root / "Snakefile", folder)
        for part in PARTS:
            shutil.copytree(root / part, folder / part)

    def start(self, *arguments, config="config/smoke.yaml", **options):
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", "--configfile", config, "--cores", "2", *arguments],
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": str(self.folder / "src")},
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options},
        )

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        output = process.communicate()[0]
        assert process.returncode == status, output[-5000:]
        return output

    def would_make(self, *arguments, **options):
        """The first output of each job that a dry run lists."""
        output = self.run("--dry-run", *arguments, **options)
        return set(re.findall(r"^ +output: ([^,\n]+)", output, re.MULTILINE))

    @contextmanager
    def appended(self, module, text):
        """Edit a module, leaving its modification time as it was."""
        path = self.folder / "src" / "optpolicy" / module
        before, times = path.read_bytes(), path.stat()
        try:
            path.write_bytes(before + text.encode())
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
            yield
        finally:
            path.write_bytes(before)


@pytest.fixture
def clone(root, tmp_path):
    """A clone in which nothing has run."""
    return Clone(root, tmp_path)


@pytest.fixture(scope="session")
def built(root, tmp_path_factory):
    """A clone after a whole smoke run, whose messages are in `log`."""
    clone = Clone(root, tmp_path_factory.mktemp("built"))
    clone.log = clone.run()
    return clone
