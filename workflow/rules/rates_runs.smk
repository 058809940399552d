"""The Monte Carlo of the chapter on rates."""


rule rates_by_budget:
    input:
        code=code("rates.simulation"),
    output:
        f"{RATES}/by_budget/{{job}}.csv",
    log:
        log_file("rates/by_budget_{job}"),
    threads: 1
    resources:
        mem_mb=1000,
    params:
        call="errors_by_budget",
        seed=SEED,
        settings=config["rates"],
        jobs=JOBS,
    script:
        STEP


rule rates_by_delta:
    input:
        code=code("rates.simulation"),
    output:
        f"{RATES}/by_delta.csv",
    log:
        log_file("rates/by_delta"),
    params:
        call="errors_by_delta",
        seed=SEED,
        settings=config["rates"],
    script:
        STEP


rule rates_coverage:
    input:
        code=code("rates.coverage"),
    output:
        f"{RATES}/coverage/{{job}}.csv",
    log:
        log_file("rates/coverage_{job}"),
    threads: 1
    resources:
        mem_mb=500,
    params:
        call="coverage_runs",
        seed=SEED,
        runs=config["rates"]["coverage_runs"],
        jobs=JOBS,
    script:
        STEP
