"""The Monte Carlo: the comparison and the sweeps, each split into jobs."""

rule two_stage_comparison:
    input:
        code=code("two_stage.simulation"),
    output:
        f"{TWO_STAGE}/comparison/{{job}}.csv",
    log:
        log_file("two_stage/comparison_{job}"),
    threads: 1
    resources:
        mem_mb=600,
    params:
        call="compare",
        seed=SEED,
        runs=config["two_stage"]["runs"],
        published=PUBLISHED,
        jobs=JOBS,
    script:
        STEP


rule two_stage_single_sweep:
    input:
        code=code("two_stage.simulation"),
    output:
        f"{TWO_STAGE}/single_sweep/{{job}}.csv",
    log:
        log_file("two_stage/single_sweep_{job}"),
    threads: 1
    resources:
        mem_mb=600,
    params:
        call="single_stage_runs",
        seed=SEED,
        runs=config["two_stage"]["runs"],
        grid=PUBLISHED["single_grid"],
        spans=config["two_stage"]["spans"],
        jobs=JOBS,
    script:
        STEP


use rule two_stage_single_sweep as two_stage_refined with:
    output:
        f"{TWO_STAGE}/refined/{{job}}.csv",
    log:
        log_file("two_stage/refined_{job}"),
    params:
        runs=config["two_stage"]["refined_runs"],
        spans=[PUBLISHED["span"]],
        refine=True,


use rule two_stage_single_sweep as two_stage_span_sweep with:
    output:
        f"{TWO_STAGE}/span_sweep/{{job}}.csv",
    log:
        log_file("two_stage/span_sweep_{job}"),
    params:
        call="two_stage_runs",
        grid=PUBLISHED["grid"],
        deltas=[PUBLISHED["delta"]],
        replicates=PUBLISHED["replicates"],


use rule two_stage_span_sweep as two_stage_delta_sweep with:
    output:
        f"{TWO_STAGE}/delta_sweep/{{job}}.csv",
    log:
        log_file("two_stage/delta_sweep_{job}"),
    params:
        spans=[PUBLISHED["span"]],
        deltas=config["two_stage"]["deltas"],
