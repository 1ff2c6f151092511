"""The opt-in targets that run a module of `benchmarks`; `measurements` is all of them.

Most time what they run, so each takes every core, and its figures differ between machines.
"""

from paper.measurements import MEASUREMENTS, WITH_FIGURE, code_of


for name in MEASUREMENTS:

    rule:
        name:
            f"measure_{name}"
        output:
            tables=directory(plan.path(f"results/{name}/tables")),
            figure=[plan.path(f"figures/{name}.svg")] if name in WITH_FIGURE else [],
            # A fresh clone has the tables but not this, and so measures again.
            done=touch(plan.path(f"scratch/measured/{name}")),
        params:
            name=name,
            code=lambda w, name=name: code_of(name),
        threads: workflow.cores
        log:
            plan.path(f"scratch/logs/measure/{name}.log"),
        benchmark:
            plan.path(f"scratch/times/measure/{name}.tsv")
        shell:
            'OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 "$PYTHON" -m benchmarks.measure {params.name} '
            "{output.tables:q} --cores {threads} --figure {output.figure:q} 2> {log:q}"

    BUILDS[name] = list(getattr(rules, f"measure_{name}").output)


rule measurements:
    input:
        [(BUILDS[name], plan.stamp_file(name)) for name in MEASUREMENTS],
