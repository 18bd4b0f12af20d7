"""What the Snakefile does before any job starts: check the config, and take the folder."""

import fcntl
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from optpolicy.common.errors import InputError
from optpolicy.common.files import remove_partial_files
from optpolicy.common.registry import allow_local_plugins
from optpolicy.pipeline.config import load_config
from optpolicy.pipeline.plan import Plan


def prepare(document: Mapping[str, Any]) -> Plan:
    """Return the plan for a config, or exit with a message that names the key at fault."""
    allow_local_plugins()
    try:
        plan = Plan(load_config(document))
    except InputError as error:
        _refuse(str(error))
    plan.write_stamps()
    return plan


def take_folder(plan: Plan) -> None:
    """Keep other runs out of this folder until the process ends, and sweep up after a killed one.

    Snakemake's own lock is a file, which outlives `kill -9`. The kernel's lock does not.
    """
    descriptor = os.open(Path(".snakemake", "optpolicy.lock"), os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        _refuse("Another run is at work in this folder. Wait for it to end, or stop it.")
    for folder in {Path(path).parent for path in plan.jobs}:
        remove_partial_files(folder)


def _refuse(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
