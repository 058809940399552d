# Snakemake finds this profile because profiles/ is beside the Snakefile.
cores: all
rerun-incomplete: true
show-failed-logs: true
# This lock would outlive a killed run and block the next; common.smk takes one that does not.
nolock: true
scheduler: greedy
