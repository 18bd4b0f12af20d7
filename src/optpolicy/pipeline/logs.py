"""Send a job's messages to its log."""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from optpolicy.common.errors import InputError
from optpolicy.common.memory import peak_mib


@contextmanager
def job(log: str) -> Iterator[None]:
    """Run the block as a job. A user's mistake leaves a message in the log, a bug a traceback."""
    with (
        Path(log).open("w", encoding="utf-8") as file,
        redirect_stdout(file),
        redirect_stderr(file),
    ):
        try:
            yield
        except InputError as error:
            print(error)
            sys.exit(2)
        except Exception:
            traceback.print_exc()
            sys.exit(1)
        print(f"Used {time.process_time():.1f} s of CPU and at most {peak_mib():.0f} MiB.")
