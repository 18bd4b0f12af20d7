"""`optpolicy serve`: run an experiment over HTTP."""

from pathlib import Path
from typing import Annotated, Any

import typer

from optpolicy.cli.flags import with_flags
from optpolicy.common.user_files import user_path
from optpolicy.live.service.terms import ServiceTerms

_File = Annotated[Path, typer.Argument(help="The experiment's SQLite file.", metavar="FILE")]
_Port = Annotated[int, typer.Option(help="0 takes any free one.", min=0, max=65535, metavar="N")]
_Host = Annotated[str, typer.Option(help="Any but loopback needs a token.", metavar="ADDRESS")]
_Token = Annotated[
    str | None,
    typer.Option(
        help="A secret that every request must then carry. The variable hides it from `ps`.",
        envvar="OPTPOLICY_TOKEN",
        metavar="TEXT",
    ),
]


@with_flags(ServiceTerms)
def serve(
    file: _File,
    port: _Port = 8000,
    host: _Host = "127.0.0.1",
    token: _Token = None,
    *,
    options: dict[str, Any],
) -> None:
    """Run an experiment over HTTP: assign, take events, and learn in the background."""
    from optpolicy.live.service import server

    path = user_path(file).absolute()
    with server.listen(host, port, token) as listener:
        terms = server.agree(path, options)
        address, port = listener.getsockname()[:2]
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        print(
            f"Serving {file} at {url}, with its routes described at {url}/docs",
            f"A batch takes events until {terms.close_after:g} days after its last unit.",
            f"After the stop, {100 * terms.holdback:g}% of new units are still randomised.",
            sep="\n",
            flush=True,
        )
        server.serve(path, listener, terms, token)
