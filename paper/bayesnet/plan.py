"""The experiment's checked config, and what its rules read and write. Imports nothing heavy."""

import json
from pathlib import Path
from typing import Any

import yaml

from aris.core import checks, schema
from paper.bayesnet.networks import shipped
from paper.plan import Plan
from paper.sources import digest

FIGURES = ("bayesnet", "bayesnet_close_up")


class NetworkPlan:
    """Paths and job descriptions, in the manner of `paper.plan.Plan`."""

    def __init__(self, plan: Plan) -> None:
        self.path = plan.path
        self.config = checked(plan.config.get("bayesnet"))
        self.figures = [plan.path(f"figures/{name}.svg") for name in FIGURES]
        self.cases = {
            name: plan.path(f"scratch/bayesnet/cases/{name}.npz")
            for name in self.config["networks"]
        }
        self.runs = {name: plan.path(f"scratch/bayesnet/runs/{name}.npz") for name in self.cases}

    def case_making(self, network: str) -> str:
        return _job(
            "cases",
            network=network,
            targets=self.config["networks"][network]["targets"],
            seed=self.config["case_seed"],
        )

    def sampling(self, network: str) -> str:
        arms = {
            arm: {
                "method": spec["method"],
                "settings": spec.get("settings", {}),
                "budgets": self._budgets(network, arm),
            }
            for arm, spec in self.config["samplers"].items()
        }
        return _job("sample", network=network, arms=arms, seeds=self.config["seeds"])

    def measurement(self) -> str:
        return _job("metrics", config=self.config, cases=self.cases, runs=self.runs)

    def target(self) -> list[str]:
        """All that the named target builds, the bundles included."""
        tables = self.path("results/bayesnet/tables")
        return [*self.cases.values(), *self.runs.values(), tables, *self.figures]

    def _budgets(self, network: str, arm: str) -> list[int]:
        budgets, close_up = {self.config["samples"]}, self.config["close_up"]
        if self.config["samplers"][arm].get("plotted", True):
            budgets.update(self.config["curve"])
        if network == close_up["network"] and arm in close_up["samplers"]:
            budgets.update(close_up["curve"])
        return sorted(budgets)


def _job(module: str, **description: Any) -> str:
    return json.dumps(description | {"code": digest(f"paper.bayesnet.{module}")})


def checked(section: Any) -> dict[str, Any]:
    """The config's section without the entries set to null; a ValueError names any faulty key."""
    rules = yaml.safe_load(Path(__file__).with_name("schema.yaml").read_bytes())
    schema.validate({"bayesnet": section}, rules, "config")
    section = section | {
        group: {name: entry for name, entry in section[group].items() if entry is not None}
        for group in ("networks", "samplers")
    }
    for name in section["networks"]:
        checks.one_of("config key in bayesnet.networks:", name, shipped())
    close_up, key = section["close_up"], "config value bayesnet.close_up"
    checks.one_of(f"{key}.network:", close_up["network"], section["networks"])
    for name in close_up["samplers"]:
        checks.one_of(f"{key}.samplers:", name, section["samplers"])
    return section
