"""The opt-in target `optional`, which compares the optional methods and needs torch."""


rule simulate_optional:
    output:
        directory(plan.path("scratch/bundles/optional/{arm}/{cell}/{seeds}")),
    params:
        job=lambda w: plan.simulation("optional", w.arm, w.cell),
    log:
        plan.path("scratch/logs/simulate/optional/{arm}/{cell}/{seeds}.log"),
    priority: lambda w: int(w.arm == "policy")  # the longest jobs, which would leave cores idle at the end
    shell:
        '"$PYTHON" -m paper.simulate {params.job:q} {wildcards.seeds} {output:q} timed 2> {log:q}'


rule metrics_optional:
    input:
        plan.bundles("optional"),
    output:
        plan.path("results/optional/metrics.json"),
    params:
        job=lambda w: plan.measurement("optional"),
    log:
        plan.path("scratch/logs/metrics/optional.log"),
    shell:
        '"$PYTHON" -m paper.metrics {params.job:q} {output:q} 2> {log:q}'


rule present_optional:
    input:
        plan.path("results/optional/metrics.json"),
    output:
        directory(plan.path("results/optional/tables")),
        plan.figures("optional"),
    params:
        code=digest("paper.figures.optional"),
    log:
        plan.path("scratch/logs/figures/optional.log"),
    shell:
        '"$PYTHON" -m paper.figures.optional {input:q} {output:q} 2> {log:q}'
