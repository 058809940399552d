"""The figures drawn from the Monte Carlo."""

rule two_stage_comparison_figure:
    input:
        code=code("two_stage.figures"),
        selection=rules.two_stage_select_span.output,
        runs=every_job(rules.two_stage_comparison.output),
    output:
        figure("two_stage_comparison"),
    log:
        log_file("two_stage/comparison_figure"),
    params:
        call="comparison",
    script:
        STEP


rule two_stage_sweeps_figure:
    input:
        code=code("two_stage.figures"),
        selection=rules.two_stage_select_span.output,
        spans=rules.two_stage_summarise_sweeps.output.spans,
        deltas=rules.two_stage_summarise_sweeps.output.deltas,
    output:
        figure("two_stage_sweeps"),
    log:
        log_file("two_stage/sweeps_figure"),
    params:
        call="sweeps",
    script:
        STEP


rule two_stage_failures_figure:
    input:
        code=code("two_stage.figures"),
        runs=every_job(rules.two_stage_comparison.output),
        deltas=rules.two_stage_summarise_sweeps.output.deltas,
    output:
        figure("two_stage_failures"),
    log:
        log_file("two_stage/failures_figure"),
    params:
        call="failures",
    script:
        STEP
