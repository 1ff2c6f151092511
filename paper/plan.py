"""What the Snakefile's rules read, write and depend on, worked out from the config."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aris.methods import METHODS
from paper.config import experiments
from paper.sources import digest

FIGURES = {"exp1": ["exp1", "exp1_curves"], "exp2": ["exp2"], "exp3": ["exp3"], "exp4": ["exp4"]}
PAPER = tuple(FIGURES)
FIGURES["benchmarks"] = ["benchmarks"]
FIGURES["optional"] = ["optional"]


@dataclass(frozen=True)
class Plan:
    """Paths and job descriptions. A job's description is JSON, and is all that the job is told."""

    config: dict[str, Any]

    def path(self, relative: str) -> str:
        return str(Path(self.config["output"], relative))

    def stamp_file(self, target: str) -> str:
        return self.path(f"results/stamps/{target}.txt")

    def _seed_blocks(self, experiment: str) -> list[str]:
        spec = self.config[experiment]
        first, factor = spec.get("first_seed", 1), spec.get("seed_factor", 1)
        seeds, size = factor * self.config["seeds"], factor * self.config["seeds_per_job"]
        return [f"{first + i}-{first + min(i + size, seeds) - 1}" for i in range(0, seeds, size)]

    @property
    def verdict_seeds(self) -> list[str]:
        """The verdict's blocks of seeds. Its first are the paper's own runs."""
        return Plan(self.config | {"seeds": self.config["verdict_seeds"]})._seed_blocks(PAPER[0])

    def verdict_block(self, seeds: str) -> Plan:
        """The plan of the published arms on one block of seeds, such as ``11-20``."""
        first, last = map(int, seeds.split("-"))
        config: dict[str, Any] = self.config | {"seeds": last - first + 1}
        for name in PAPER:
            arms = {k: arm for k, arm in config[name]["arms"].items() if arm["method"] != "default"}
            config[name] = config[name] | {"first_seed": first, "arms": arms}
        return Plan(config)

    def _folders(self, experiment: str) -> dict[str, dict[str, list[str]]]:
        """The bundle folders that each cell and arm reads."""
        spec = self.config[experiment]
        return {
            cell: {
                arm: [
                    self.path(f"scratch/bundles/{experiment}/{arm}/{source}/{seeds}")
                    for source in [settings.get("shared", {}).get(cell, cell)]
                    for seeds in self._seed_blocks(experiment)
                ]
                for arm, settings in spec["arms"].items()
                if cell in settings.get("only", [cell])
            }
            for cell in spec["cells"]
        }

    def _reference_chunks(self, experiment: str) -> list[str]:
        reference = self.config["reference"]
        used = {cell["problem"] for cell in self.config[experiment]["cells"].values()}
        chunks = range(reference["chunks"] if reference["problem"] in used else 0)
        return [self.path(f"scratch/reference/{chunk}.npz") for chunk in chunks]

    def bundles(self, experiment: str) -> list[str]:
        """All the raw state behind an experiment's metrics."""
        by_arm = (each for arms in self._folders(experiment).values() for each in arms.values())
        return sorted({path for each in by_arm for path in each}) + self._reference_chunks(
            experiment
        )

    def simulation(self, experiment: str, arm: str, cell: str) -> str:
        cell_spec = self.config[experiment]["cells"][cell]
        arm_spec = self.config[experiment]["arms"][arm]
        code = digest(
            "paper.simulate",
            METHODS[arm_spec["method"]][0],
            f"problems.{cell_spec['problem']}",
        )
        unused = ("read", "shared", "only")
        job = {"cell": cell_spec, "arm": {k: v for k, v in arm_spec.items() if k not in unused}}
        keep_inputs = self.config[experiment].get("keep_inputs", True)
        return json.dumps(job | {"keep_inputs": keep_inputs, "code": code}, sort_keys=True)

    def reference(self) -> str:
        spec = {key: value for key, value in self.config["reference"].items() if key != "chunks"}
        return json.dumps(spec | {"code": digest("paper.reference", f"problems.{spec['problem']}")})

    def measurement(self, experiment: str) -> str:
        problems = {f"problems.{c['problem']}" for c in self.config[experiment]["cells"].values()}
        return json.dumps(
            {
                "experiment": self.config[experiment],
                "bundles": self._folders(experiment),
                "reference": self._reference_chunks(experiment),
                "code": digest("paper.metrics", *problems),
            }
        )

    def figures(self, experiment: str) -> list[str]:
        return [self.path(f"figures/{name}.svg") for name in FIGURES[experiment]]

    def target(self, experiment: str) -> list[str]:
        """All that a named target builds, the bundles included."""
        tables = self.path(f"results/{experiment}/tables")
        return [*self.bundles(experiment), tables, *self.figures(experiment)]

    @property
    def experiments(self) -> list[str]:
        """Those that the usual rules build. `optional` has rules of its own."""
        return [name for name in experiments(self.config) if name != "optional"]
