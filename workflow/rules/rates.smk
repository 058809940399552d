"""The theory of Belitser, Ghosal and van Zanten, tested over many budgets."""

RATES = f"{RESULTS}/rates"


include: "rates_runs.smk"


rule rates_slopes:
    input:
        code=code("rates.slopes"),
        errors=every_job(rules.rates_by_budget.output),
        terms=rules.rates_by_delta.output,
    output:
        by_budget=f"{RATES}/slopes.csv",
        by_delta=f"{RATES}/term_slopes.csv",
    log:
        log_file("rates/slopes"),
    params:
        call="slopes",
    script:
        STEP


rule rates_figures:
    input:
        code=code("rates.figures"),
        errors=every_job(rules.rates_by_budget.output),
        terms=rules.rates_by_delta.output,
        slopes=rules.rates_slopes.output.by_budget,
    output:
        main=figure("rates_main"),
        terms=figure("rates_terms"),
        special=figure("rates_special"),
    log:
        log_file("rates/figures"),
    params:
        call="figures",
    script:
        STEP


rule rates_findings:
    input:
        code=code("rates.findings"),
        errors=every_job(rules.rates_by_budget.output),
        slopes=rules.rates_slopes.output.by_budget,
        term_slopes=rules.rates_slopes.output.by_delta,
        coverage=every_job(rules.rates_coverage.output),
    output:
        numbers=f"{RATES}/numbers.csv",
        claims=f"{RATES}/claims.csv",
        main=table("rates_slopes"),
        special=table("rates_special_slopes"),
        coverage=table("rates_coverage"),
    log:
        log_file("rates/findings"),
    params:
        call="findings",
        settings=config["rates"],
    script:
        STEP
