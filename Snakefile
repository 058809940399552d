"""Rebuilds every experiment, every figure and the report. See docs/reproducing.md."""

from snakemake.utils import min_version

min_version("9.0")


configfile: "config/full.yaml"


include: "workflow/rules/common.smk"


for chapter in config["chapters"]:

    include: f"workflow/rules/{chapter}.smk"


include: "workflow/rules/report.smk"
include: "workflow/rules/verify.smk"


rule all:
    default_target: True
    input:
        rules.typeset.output,
        rules.provenance.output,
        rules.key_results.output,
        rules.publish.output if PUBLISH else [],
