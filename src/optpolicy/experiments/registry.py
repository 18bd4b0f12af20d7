"""The experiments of every topic, by name. A name is also a target, and a section of the config."""

from importlib import import_module
from pathlib import Path

from optpolicy.pipeline.sections import Section

EXPERIMENTS: dict[str, type[Section]] = {
    name: section
    for file in sorted(Path(__file__).parent.glob("*/settings.py"))
    for name, section in import_module(
        f"{__package__}.{file.parent.name}.settings"
    ).EXPERIMENTS.items()
}
