# Pass this as --workflow-profile. It then replaces profiles/default, whose `cores: all` would
# hold the whole cluster run to the login node's core count.
executor: slurm
jobs: 100
latency-wait: 60
rerun-incomplete: true
show-failed-logs: true
nolock: true
scheduler: greedy
default-resources:
  mem_mb: 1000
  runtime: 60
