# snakemake --profile profiles/slurm. See docs/guide/cluster.md.
executor: slurm
jobs: 50
local-cores: 2
retries: 2 # each retry doubles the job's memory and run time
latency-wait: 30
slurm-no-account: true
slurm-status-command: squeue
# The plug-in may wait 180 s between checks, and takes a job that squeue has forgotten for a running
# one. It asks sacct instead where SLURM forgets sooner than three times this interval.
slurm-init-seconds-before-status-checks: 70
# Most designs take about a second, so several share a job.
groups:
  - solve_design=designs
group-components:
  - designs=4
