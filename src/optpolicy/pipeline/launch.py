"""What the Snakefile does before any job starts: check the config, and take the folder."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.common.files import remove_partial_files
from optpolicy.common.registry import allow_local_plugins
from optpolicy.pipeline.config import Config, load_config
from optpolicy.pipeline.lock import take_folder
from optpolicy.pipeline.sections import Section

# glibc gives each large array back to the system, and the next replicate faults it in again. Jobs
# that keep up to 256 MB spend less than half as long in the kernel.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": 2**25, "MALLOC_TRIM_THRESHOLD_": 2**28}


def prepare(document: Mapping[str, Any], experiments: Mapping[str, type[Section]]) -> Config:
    """Return the checked config, or exit with a message that names the key at fault."""
    allow_local_plugins()
    with _refusing():
        return load_config(document, experiments)


def begin(config: Config) -> None:
    """Take the folder, set the jobs' environment, and sweep up after a killed run."""
    with _refusing():
        take_folder()
    for name, size in _ALLOCATOR.items():
        os.environ.setdefault(name, str(size))
    for top in (config.results, config.figures):
        for folder in Path(top).glob("**/"):
            remove_partial_files(folder)


def closing_message(config: Config, outputs: Iterable[str]) -> str:
    """Return where a run that has these outputs left its work, and which page to open."""
    folder = Path(config.figures)
    shown = [path for path in map(Path, outputs) if path.is_relative_to(folder)]
    if not shown:
        return f"Done. The pipeline's tables and logs are in {Path(config.results).resolve()}."
    count = sum(path.suffix == ".png" for path in shown)
    figures = "The figure is" if count == 1 else f"The {count} figures are"
    lines = [f"Done. {figures} in {folder.resolve()}, as PNG and PDF, with tables as CSV."]
    for page in (path for path in shown if path.suffix == ".html" and path.parent == folder):
        lines.append(f"To see them under the claims that they test, open {page.resolve().as_uri()}")
    return "\n".join(lines)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
