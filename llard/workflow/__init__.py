"""The Snakemake workflow's logic: `config` checks what is asked for, `plan` makes jobs of it, `stages` runs them."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

_PACKAGED = Path(__file__).with_name("files")
# Holds the Snakefile, workflow/ and config/: inside the package in a wheel, and beside it in a checkout.
FILES = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]


def run(args: Sequence[str]) -> int:
    """Run the workflow in the current folder with Snakemake's arguments, and return its exit status.

    It takes all cores unless `args` say otherwise. `config/NAME.yaml` means the packaged file if there is none here.
    """
    snakemake = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(FILES / "Snakefile"), "--cores", "all"]
    return subprocess.run([*snakemake, *map(_with_packaged_config, args)], check=False).returncode


def _with_packaged_config(argument: str) -> str:
    is_packaged = argument.startswith("config/") and not Path(argument).exists() and (FILES / argument).is_file()
    return str(FILES / argument) if is_packaged else argument
