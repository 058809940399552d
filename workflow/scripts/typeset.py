"""Typeset the report with latexmk or, failing that, tectonic."""

import os
import shutil
import subprocess
from pathlib import Path

from peakzoom.reproduce import latex_command

pdf = Path(snakemake.output[0])
build = pdf.with_name("latex")
shutil.rmtree(build, ignore_errors=True)
build.mkdir()
for source in [*snakemake.input.manuscript, *snakemake.input.generated]:
    shutil.copy(source, build)

# A fixed date makes the PDF the same, byte for byte, on every rebuild.
fixed_date = {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"}
with Path(snakemake.log[0]).open("w") as log:
    # latexmk tells changes by whole seconds, so on a fast machine it can stop a pass too soon.
    for _ in range(3):
        (build / "main.fdb_latexmk").unlink(missing_ok=True)
        subprocess.run(
            [*latex_command(), "main.tex"],
            cwd=build,
            env=os.environ | fixed_date,
            stdout=log,
            stderr=subprocess.STDOUT,
            check=True,
        )
        if b"Label(s) may have changed" not in (build / "main.log").read_bytes():
            break
    else:
        raise RuntimeError(f"the report's cross-references did not settle: see {log.name}")
(build / "main.pdf").replace(pdf)
