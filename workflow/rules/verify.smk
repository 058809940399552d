"""The record of a run, and its comparison with the committed key results."""


rule provenance:
    input:
        code=code("provenance"),
    output:
        report(f"{RESULTS}/provenance.json", category="Report"),
    log:
        log_file("provenance"),
    params:
        call="record",
        settings=config,
    script:
        STEP


rule key_results:
    input:
        code=code("verification"),
        numbers=NUMBERS,
        claims=CLAIMS,
    output:
        report(f"{RESULTS}/key_results.csv", category="Report"),
    log:
        log_file("key_results"),
    params:
        call="key_results",
        seed=SEED,
    script:
        STEP


rule verify:
    localrule: True
    input:
        rules.provenance.output,
        numbers=NUMBERS,
        claims=CLAIMS,
        committed=[config["reference"]],
    log:
        log_file("verify"),
    params:
        seed=SEED,
    script:
        "../scripts/verify.py"


# The committed results are no declared output, so that nothing but this rule ever replaces them.
rule accept:
    localrule: True
    input:
        rules.key_results.output,
    log:
        log_file("accept"),
    params:
        reference=config["reference"],
    shell:
        "cp {input:q} {params.reference:q} 2> {log:q}"
