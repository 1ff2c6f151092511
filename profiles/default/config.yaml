# Snakemake reads this by itself. With it, the same command resumes a run that was killed: unfinished
# jobs start again, and Snakemake's own lock, which a kill leaves behind, gives way to the Snakefile's.
rerun-incomplete: true
nolock: true
scheduler: greedy
quiet: [rules, host]  # progress and errors; each job has a log under scratch/logs
