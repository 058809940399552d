"""Chung's lecture on diffusion smoothing, and the accuracy of the curvature estimate."""

DIFFUSION = f"{RESULTS}/diffusion"


include: "diffusion_outline.smk"


rule diffusion_lecture:
    input:
        code=code("diffusion.lecture"),
    output:
        signal=f"{DIFFUSION}/signal.csv",
        boundary=f"{DIFFUSION}/boundary.csv",
        convergence=f"{DIFFUSION}/convergence.csv",
        stability=f"{DIFFUSION}/stability.csv",
        identities=f"{DIFFUSION}/identities.csv",
    log:
        log_file("diffusion/lecture"),
    params:
        call="run",
        seed=SEED,
        noise=config["diffusion"]["noise"],
    script:
        STEP


LECTURE = rules.diffusion_lecture.output


rule diffusion_lecture_figures:
    input:
        code=code("diffusion.lecture_figures"),
        signal=LECTURE.signal,
        boundary=LECTURE.boundary,
        convergence=LECTURE.convergence,
        stability=LECTURE.stability,
    output:
        boundary=figure("diffusion_boundary"),
        iterations=figure("diffusion_iterations"),
    log:
        log_file("diffusion/lecture_figures"),
    params:
        call="draw",
        noise=config["diffusion"]["noise"],
    script:
        STEP


rule diffusion_accuracy:
    input:
        code=code("diffusion.accuracy"),
    output:
        f"{DIFFUSION}/accuracy/{{job}}.csv",
    log:
        log_file("diffusion/accuracy_{job}"),
    threads: 1
    resources:
        mem_mb=600,
    params:
        call="simulate",
        seed=SEED,
        random_shapes=config["diffusion"]["random_shapes"],
        placements=config["diffusion"]["placements"],
        jobs=JOBS,
    script:
        STEP


rule diffusion_findings:
    input:
        code=code("diffusion.findings"),
        boundary=LECTURE.boundary,
        convergence=LECTURE.convergence,
        stability=LECTURE.stability,
        identities=LECTURE.identities,
        profile=EXERCISE.profile,
        scores=EXERCISE.scores,
        peaks=EXERCISE.peaks,
        summary=EXERCISE.summary,
        runs=every_job(rules.diffusion_accuracy.output),
    output:
        numbers=f"{DIFFUSION}/numbers.csv",
        claims=f"{DIFFUSION}/claims.csv",
        table=table("diffusion_accuracy"),
        switch=table("diffusion_switch"),
    log:
        log_file("diffusion/findings"),
    params:
        call="findings",
        noise=config["diffusion"]["noise"],
        # A function, so that braces in the file's name are not read as wildcards.
        outline=lambda _: OWN_OUTLINE,
    script:
        STEP
