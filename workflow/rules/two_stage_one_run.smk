"""One run of the two-stage procedure, and its figure."""

rule two_stage_generate_data:
    input:
        code=code("two_stage.one_run"),
    output:
        f"{TWO_STAGE}/one_run/grid_data.csv",
    log:
        log_file("two_stage/generate_data"),
    params:
        call="generate_data",
        seed=SEED,
        grid=PUBLISHED["grid"],
    script:
        STEP


rule two_stage_stage_one:
    input:
        code=code("two_stage.one_run"),
        data=rules.two_stage_generate_data.output,
    output:
        surface=f"{TWO_STAGE}/one_run/loess_surface.csv",
        pilot=f"{TWO_STAGE}/one_run/pilot.csv",
    log:
        log_file("two_stage/stage_one"),
    params:
        call="stage_one",
        grid=PUBLISHED["grid"],
        span=PUBLISHED["span"],
    script:
        STEP


rule two_stage_stage_two:
    input:
        code=code("two_stage.one_run"),
        pilot=rules.two_stage_stage_one.output.pilot,
    output:
        data=f"{TWO_STAGE}/one_run/cube_data.csv",
        surface=f"{TWO_STAGE}/one_run/quadratic_surface.csv",
        estimate=f"{TWO_STAGE}/one_run/estimate.csv",
    log:
        log_file("two_stage/stage_two"),
    params:
        call="stage_two",
        seed=SEED,
        delta=PUBLISHED["delta"],
        replicates=PUBLISHED["replicates"],
    script:
        STEP


rule two_stage_one_run_figure:
    input:
        code=code("two_stage.figures"),
        data=rules.two_stage_generate_data.output,
        loess=rules.two_stage_stage_one.output.surface,
        pilot=rules.two_stage_stage_one.output.pilot,
        cube=rules.two_stage_stage_two.output.data,
        quadratic=rules.two_stage_stage_two.output.surface,
        estimate=rules.two_stage_stage_two.output.estimate,
    output:
        figure("two_stage_one_run"),
    log:
        log_file("two_stage/one_run_figure"),
    params:
        call="one_run",
    script:
        STEP
