"""The generated numbers and claims, the PDF, and the copies that are committed."""

from glob import glob

NUMBERS = expand(f"{RESULTS}/{{chapter}}/numbers.csv", chapter=config["chapters"])
CLAIMS = expand(f"{RESULTS}/{{chapter}}/claims.csv", chapter=config["chapters"])
PICTURES = [path for path in EXHIBITS if path.endswith(".png")]


rule generated_text:
    input:
        code=code("report"),
        numbers=NUMBERS,
        claims=CLAIMS,
    output:
        macros=table("numbers"),
        table=table("claims"),
    log:
        log_file("generated_text"),
    params:
        call="generated_text",
        chapters=config["chapters"],
    script:
        STEP


rule typeset:
    localrule: True
    input:
        manuscript=sorted(glob("paper/*.tex")) + ["paper/references.bib"],
        generated=[path for path in EXHIBITS if path not in PICTURES],
    output:
        report(f"{RESULTS}/report.pdf", category="Report"),
    log:
        log_file("typeset"),
    script:
        "../scripts/typeset.py"


rule publish:
    localrule: True
    input:
        pdf=rules.typeset.output,
        figures=PICTURES,
    output:
        pdf="paper/peakzoom.pdf",
        figures=[f"figures/{Path(picture).name}" for picture in PICTURES],
    log:
        log_file("publish"),
    shell:
        "(cp {input.pdf:q} {output.pdf:q} && cp {input.figures:q} figures) 2> {log:q}"
