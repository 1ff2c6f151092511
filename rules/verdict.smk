"""The opt-in target `verdict`: the published arms on many seeds, a block of seeds at a time."""


rule verdict_metrics:
    input:
        lambda w: plan.verdict_block(w.seeds).bundles(w.experiment),
    output:
        plan.path("scratch/verdict/{experiment}/{seeds}.json"),
    params:
        job=lambda w: plan.verdict_block(w.seeds).measurement(w.experiment),
    log:
        plan.path("scratch/logs/verdict/{experiment}/{seeds}.log"),
    shell:
        '"$PYTHON" -m paper.metrics {params.job:q} {output:q} 2> {log:q}'


rule verdict_seeds:
    input:
        expand(rules.verdict_metrics.output, experiment=PAPER, seeds=plan.verdict_seeds),
    output:
        plan.path("results/verdict/seeds.json"),
    params:
        code=digest("paper.verdict.seeds"),
    log:
        plan.path("scratch/logs/verdict/seeds.log"),
    shell:
        '"$PYTHON" -m paper.verdict.seeds {output:q} {input:q} 2> {log:q}'


rule verdict_tables:
    input:
        seeds=rules.verdict_seeds.output,
        published=os.path.join(workflow.basedir, "paper", "published.json"),
    output:
        directory(plan.path("results/verdict/tables")),
        plan.path("figures/verdict.svg"),
    params:
        code=digest("paper.verdict.placing"),
    log:
        plan.path("scratch/logs/verdict/tables.log"),
    shell:
        '"$PYTHON" -m paper.verdict.placing {input:q} {output:q} 2> {log:q}'


BUILDS["verdict"] = [*rules.verdict_seeds.input, *rules.verdict_tables.output]
