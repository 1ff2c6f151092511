"""The experiment on Bayesian networks."""

from paper.bayesnet.plan import NetworkPlan

try:
    networks = NetworkPlan(plan)
except ValueError as error:
    raise WorkflowError(str(error)) from None

BUILDS["bayesnet"] = networks.target()


rule bayesnet_cases:
    output:
        plan.path("scratch/bayesnet/cases/{network}.npz"),
    params:
        job=lambda w: networks.case_making(w.network),
    log:
        plan.path("scratch/logs/bayesnet/cases/{network}.log"),
    benchmark:
        plan.path("scratch/times/bayesnet/cases/{network}.tsv")
    shell:
        '"$PYTHON" -m paper.bayesnet.cases {params.job:q} {output:q} 2> {log:q}'


rule bayesnet_sample:
    input:
        plan.path("scratch/bayesnet/cases/{network}.npz"),
    output:
        plan.path("scratch/bayesnet/runs/{network}.npz"),
    params:
        job=lambda w: networks.sampling(w.network),
    log:
        plan.path("scratch/logs/bayesnet/sample/{network}.log"),
    benchmark:
        plan.path("scratch/times/bayesnet/sample/{network}.tsv")
    priority: 1
    shell:
        '"$PYTHON" -m paper.bayesnet.sample {params.job:q} {input:q} {output:q} 2> {log:q}'


rule bayesnet_metrics:
    input:
        list(networks.cases.values()),
        list(networks.runs.values()),
    output:
        plan.path("results/bayesnet/metrics.json"),
    params:
        job=lambda w: networks.measurement(),
    log:
        plan.path("scratch/logs/bayesnet/metrics.log"),
    benchmark:
        plan.path("scratch/times/bayesnet/metrics.tsv")
    shell:
        '"$PYTHON" -m paper.bayesnet.metrics {params.job:q} {output:q} 2> {log:q}'


rule bayesnet_tables:
    input:
        plan.path("results/bayesnet/metrics.json"),
    output:
        directory(plan.path("results/bayesnet/tables")),
    params:
        code=digest("paper.bayesnet.tables"),
    log:
        plan.path("scratch/logs/bayesnet/tables.log"),
    shell:
        '"$PYTHON" -m paper.bayesnet.tables {input:q} {output:q} 2> {log:q}'


rule bayesnet_figures:
    input:
        plan.path("results/bayesnet/metrics.json"),
    output:
        networks.figures,
    params:
        code=digest("paper.bayesnet.figures"),
    log:
        plan.path("scratch/logs/bayesnet/figures.log"),
    shell:
        '"$PYTHON" -m paper.bayesnet.figures {input:q} {output:q} 2> {log:q}'


# Opt-in, since it compares at equal time and so differs from machine to machine.
WIDE_NETWORKS = ["BN_20", "BN_69", "BN_70", "BN_71", "BN_75"]


rule bayesnet_wide_tables:
    input:
        expand(plan.path("results/bayesnet_wide/{network}.json"), network=WIDE_NETWORKS),
    output:
        directory(plan.path("results/bayesnet_wide/tables")),
    log:
        plan.path("scratch/logs/bayesnet/wide/tables.log"),
    shell:
        '"$PYTHON" -m paper.bayesnet.wide tables {output:q} {input:q} 2> {log:q}'


rule bayesnet_wide_run:
    output:
        runs=plan.path("results/bayesnet_wide/{network}.json"),
        done=touch(plan.path("scratch/measured/bayesnet_wide/{network}")),
    params:
        seeds=10,
        code=digest("paper.bayesnet.wide"),
    log:
        plan.path("scratch/logs/bayesnet/wide/{network}.log"),
    shell:
        '"$PYTHON" -m paper.bayesnet.wide run {wildcards.network} {params.seeds} '
        "{output.runs:q} 2> {log:q}"


BUILDS["bayesnet_wide"] = [
    *expand(rules.bayesnet_wide_run.output.done, network=WIDE_NETWORKS),
    *rules.bayesnet_wide_tables.output,
]
