"""The simulation study of Belitser, Ghosal and van Zanten."""

TWO_STAGE = f"{RESULTS}/two_stage"
PUBLISHED = config["two_stage"]["published"]


include: "two_stage_one_run.smk"
include: "two_stage_runs.smk"


rule two_stage_select_span:
    input:
        code=code("two_stage.summary"),
        runs=every_job(rules.two_stage_single_sweep.output),
    output:
        f"{TWO_STAGE}/single_stage_by_span.csv",
    log:
        log_file("two_stage/select_span"),
    params:
        call="select_span",
    script:
        STEP


rule two_stage_summarise_sweeps:
    input:
        code=code("two_stage.summary"),
        spans=every_job(rules.two_stage_span_sweep.output),
        deltas=every_job(rules.two_stage_delta_sweep.output),
    output:
        spans=f"{TWO_STAGE}/by_span.csv",
        deltas=f"{TWO_STAGE}/by_delta.csv",
    log:
        log_file("two_stage/summarise_sweeps"),
    params:
        call="summarise",
    script:
        STEP


rule two_stage_findings:
    input:
        code=code("two_stage.findings"),
        runs=every_job(rules.two_stage_comparison.output),
        refined=every_job(rules.two_stage_refined.output),
        selection=rules.two_stage_select_span.output,
        spans=rules.two_stage_summarise_sweeps.output.spans,
        deltas=rules.two_stage_summarise_sweeps.output.deltas,
    output:
        numbers=f"{TWO_STAGE}/numbers.csv",
        claims=f"{TWO_STAGE}/claims.csv",
        table=table("two_stage_results"),
    log:
        log_file("two_stage/findings"),
    params:
        call="findings",
        published=PUBLISHED,
    script:
        STEP


include: "two_stage_figures.smk"
