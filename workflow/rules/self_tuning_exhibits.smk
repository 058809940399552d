"""The figures, tables and claims of the chapter on the self-tuning procedure."""


rule self_tuning_figures:
    input:
        code=code("self_tuning.figures"),
        random=f"{SELF_TUNING}/random_summary.csv",
    output:
        run=figure("self_tuning_run"),
        coverage=figure("self_tuning_coverage"),
    log:
        log_file("self_tuning/figures"),
    params:
        call="draw_figures",
        seed=SEED,
    script:
        STEP


rule self_tuning_tables:
    input:
        code=code("self_tuning.tables"),
        fixed=f"{SELF_TUNING}/summary.csv",
        random=f"{SELF_TUNING}/random_summary.csv",
        ratios=f"{SELF_TUNING}/regret_ratios.csv",
    output:
        published=table("self_tuning_published"),
        random=table("self_tuning_random"),
        statuses=table("self_tuning_statuses"),
        ratios=table("self_tuning_ratios"),
    log:
        log_file("self_tuning/tables"),
    params:
        call="format_tables",
    script:
        STEP


rule self_tuning_findings:
    input:
        code=code("self_tuning.claims"),
        fixed=f"{SELF_TUNING}/summary.csv",
        random=f"{SELF_TUNING}/random_summary.csv",
        ratios=f"{SELF_TUNING}/regret_ratios.csv",
        comparator_runs=config["self_tuning"]["comparators"],
    output:
        numbers=f"{SELF_TUNING}/numbers.csv",
        claims=f"{SELF_TUNING}/claims.csv",
    log:
        log_file("self_tuning/findings"),
    params:
        call="collect_findings",
        first_seed=config["self_tuning"]["random"]["first_seed"],
    script:
        STEP
