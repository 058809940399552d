"""The self-tuning procedure on published and random problems, and its comparators."""

SELF_TUNING = f"{RESULTS}/self_tuning"


rule self_tuning_runs:
    input:
        code=code("self_tuning.runs"),
    output:
        f"{SELF_TUNING}/runs/{{job}}.csv",
    log:
        log_file("self_tuning/runs_{job}"),
    priority: 10
    threads: 1
    resources:
        mem_mb=600,
    params:
        call="run_fixed_problems",
        seed=SEED,
        runs=config["self_tuning"]["runs"],
        jobs=JOBS,
    script:
        STEP


rule self_tuning_random_runs:
    input:
        code=code("self_tuning.runs"),
    output:
        f"{SELF_TUNING}/random_runs/{{job}}.csv",
    log:
        log_file("self_tuning/random_runs_{job}"),
    priority: 20
    threads: 1
    resources:
        mem_mb=1000,
    params:
        call="run_random_problems",
        seed=SEED,
        first_seed=config["self_tuning"]["random"]["first_seed"],
        problem_count=config["self_tuning"]["random"]["problem_count"],
        jobs=JOBS,
    script:
        STEP


rule self_tuning_peers:
    input:
        code=code("self_tuning.comparison"),
    output:
        runs=f"{SELF_TUNING}/peer_runs/{{job}}.csv",
        settings=f"{SELF_TUNING}/peer_settings/{{job}}.csv",
    log:
        log_file("self_tuning/peers_{job}"),
    priority: 10
    threads: 1
    resources:
        mem_mb=1000,
    params:
        call="run_peers",
        seed=SEED,
        runs=config["self_tuning"]["peer_runs"],
        jobs=JOBS,
    script:
        STEP


rule self_tuning_summary:
    input:
        code=code("self_tuning.summary"),
        own=every_job(f"{SELF_TUNING}/runs/{{job}}.csv"),
        peers=every_job(f"{SELF_TUNING}/peer_runs/{{job}}.csv"),
    output:
        f"{SELF_TUNING}/summary.csv",
    log:
        log_file("self_tuning/summary"),
    params:
        call="summarize_fixed_problems",
    script:
        STEP


rule self_tuning_random_summary:
    input:
        code=code("self_tuning.summary"),
        runs=every_job(f"{SELF_TUNING}/random_runs/{{job}}.csv"),
    output:
        f"{SELF_TUNING}/random_summary.csv",
    log:
        log_file("self_tuning/random_summary"),
    params:
        call="summarize_random_problems",
    script:
        STEP


rule self_tuning_regret_ratios:
    input:
        code=code("self_tuning.small_budgets"),
        results=config["self_tuning"]["comparators"],
    output:
        f"{SELF_TUNING}/regret_ratios.csv",
    log:
        log_file("self_tuning/regret_ratios"),
    params:
        call="summarize_comparators",
    script:
        STEP


include: "self_tuning_exhibits.smk"
