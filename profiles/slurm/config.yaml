# snakemake --profile profiles/slurm, after pip install ".[slurm]". Every job uses one core.
# Memory (MB) and time (minutes) are about three times the largest measured for each rule, which
# docs/reproduction.md lists. Add slurm_account or slurm_partition below if your site needs them.
executor: slurm
jobs: 100
latency-wait: 60
default-resources:
  mem_mb: 600
  runtime: 5
set-resources:
  simulate: {mem_mb: 2000, runtime: 10}
  reference: {mem_mb: 800, runtime: 5}
  metrics: {mem_mb: 2000, runtime: 5}
  simulate_optional: {mem_mb: 2000, runtime: 15}
