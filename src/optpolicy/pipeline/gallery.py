"""One page that shows a run's figures under their claims."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from optpolicy.common.files import atomic
from optpolicy.common.page import render


def write_gallery(page: Path, title: str, parts: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Write the page, with copies of the figures beside it, so that it can be sent on its own."""

    def image(figure: str) -> str:
        picture = (page.parent / f"{figure}.png").read_bytes()
        return "data:image/png;base64," + b64encode(picture).decode()

    text = render(__package__, "gallery.html.j2", title=title, parts=parts, image=image)
    with atomic(page) as temporary:
        temporary.write_text(text, encoding="utf-8")
