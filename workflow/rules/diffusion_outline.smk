"""Problem 25, on the template's corpus callosum or on the outline that the config names."""

import hashlib

OWN_OUTLINE = config["diffusion"]["outline"]


def outline_digest(_):
    """Snakemake cannot take a file with braces in its name as input, so its contents are a setting."""
    if OWN_OUTLINE and (path := Path(OWN_OUTLINE).expanduser()).is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


rule diffusion_outline:
    input:
        code=code("diffusion.outline"),
    output:
        f"{DIFFUSION}/outline.csv",
    log:
        log_file("diffusion/outline"),
    params:
        call="load",
        path=lambda _: OWN_OUTLINE,
        digest=outline_digest,
    script:
        STEP


rule diffusion_exercise:
    input:
        code=code("diffusion.exercise"),
        outlines=rules.diffusion_outline.output,
    output:
        profile=f"{DIFFUSION}/curvature.csv",
        plain=f"{DIFFUSION}/plain_curvature.csv",
        scores=f"{DIFFUSION}/bandwidth_scores.csv",
        peaks=f"{DIFFUSION}/peaks.csv",
        summary=f"{DIFFUSION}/outline_summary.csv",
    log:
        log_file("diffusion/exercise"),
    params:
        call="solve",
    script:
        STEP


EXERCISE = rules.diffusion_exercise.output


rule diffusion_exercise_figures:
    input:
        **dict(EXERCISE.items()),
        code=code("diffusion.exercise_figures"),
        outlines=rules.diffusion_outline.output,
    output:
        bandwidths=figure("diffusion_bandwidths"),
        chosen=figure("diffusion_curvature"),
    log:
        log_file("diffusion/exercise_figures"),
    params:
        call="draw",
    script:
        STEP
