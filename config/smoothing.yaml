# Adds σ-smoothed arms to Experiment 3: snakemake --cores N exp3 --configfile config/smoothing.yaml
# They are the conditioned arm in all else. No published number uses them, so this writes
# under scratch/.

output: scratch/smoothing

exp3:
  arms:
    smoothed_005:
      method: published
      target: 0
      settings: &smoothed
        model:
          kind: full
          components: 3
          restarts: 5
          tolerance: 1.0e-3
          max_steps: 1000
          ridge: 1.0e-2
          ridge_below: 1.0e-3
          partly_unweighted: true
        batch_size: 2000
        quantile: 0.15
        weight_cap: 10
        defensive: 0
        jitter: 1.0e-4
        single_precision: true
        refit_last: true
        smoothing: 0.05
    smoothed_010:
      method: published
      target: 0
      settings: {<<: *smoothed, smoothing: 0.1}
