"""Whether ``results/`` matches the code and the config, in seconds and with no raw state.

    python -m paper.stamps [CONFIG...]

The last job of each target writes ``results/stamps/TARGET.txt``: a hash of all that its jobs were
told. This command computes those again, and ends with status 1 if any differs.
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import yaml
from snakemake.utils import update_config

from paper.bayesnet.plan import NetworkPlan
from paper.config import ROOT, checked
from paper.files import read_json
from paper.measurements import MEASUREMENTS, code_of
from paper.plan import FIGURES, PAPER, Plan
from paper.sources import digest

TARGETS = (*FIGURES, "bayesnet", "report", "verdict", "bayesnet_wide", *MEASUREMENTS)


def stamp(plan: Plan, target: str) -> str:
    return hashlib.sha256(json.dumps(_parts(plan, target)).encode()).hexdigest()[:16]


def _parts(plan: Plan, target: str) -> list[Any]:
    if target in MEASUREMENTS:
        return [code_of(target)]
    if target == "bayesnet_wide":
        return [digest("paper.bayesnet.wide")]
    if target == "bayesnet":
        return _network_parts(NetworkPlan(plan))
    published = _text("published.json")
    if target == "verdict":  # its runs are checked against the paper's, by `_shares_first_seeds`
        code = digest("paper.verdict.seeds", "paper.verdict.placing")
        return [plan.config["verdict_seeds"], code, published]
    if target == "report":
        earlier = [stamp(plan, name) for name in (*PAPER, "bayesnet")]
        texts = [_text("report.typ"), _text("bayesnet/section.typ")]
        return [earlier, texts, digest("paper.report", "paper.agreement")]
    spec, code = plan.config[target], digest("paper.tables", f"paper.figures.{target}")
    simulations = [plan.simulation(target, a, c) for a in spec["arms"] for c in spec["cells"]]
    return [simulations, plan.reference(), plan.measurement(target), code, published]


def _network_parts(networks: NetworkPlan) -> list[Any]:
    jobs = [(networks.case_making(name), networks.sampling(name)) for name in networks.cases]
    return [jobs, networks.measurement(), digest("paper.bayesnet.tables", "paper.bayesnet.figures")]


def _text(name: str) -> str:
    return (ROOT / "paper" / name).read_text(encoding="utf-8")


def _shares_first_seeds(plan: Plan) -> bool:
    """If the paper's own seeds come out as they did, an edit has not changed the published arms."""
    for name, cells in read_json(plan.path("results/verdict/seeds.json"))["experiments"].items():
        now = read_json(plan.path(f"results/{name}/metrics.json"))["cells"]
        for cell, arms in cells.items():
            for arm, figures in arms.items():
                errors = now.get(cell, {}).get(arm, {}).get("ile", {}).get("per_seed", [])
                if not errors or errors != figures["ile"][: len(errors)]:
                    return False
    return True


def state(plan: Plan, target: str) -> str:
    path = Path(plan.stamp_file(target))
    if not path.exists():
        return "not built"
    is_current = path.read_text(encoding="utf-8").strip() == stamp(plan, target)
    if target == "verdict":
        is_current &= all(state(plan, name) == "current" for name in PAPER)
        is_current = is_current and _shares_first_seeds(plan)
    return "current" if is_current else "stale"


def main(*overrides: str) -> None:
    config: dict[str, Any] = {}
    usual = (str(ROOT / f"config/{name}.yaml") for name in ("paper", "optional"))
    for path in (*overrides, *usual, *overrides):  # as Snakemake does, which orders the keys
        update_config(config, yaml.safe_load(Path(path).read_bytes()))
    plan = Plan(checked(config))
    states = {target: state(plan, target) for target in TARGETS}
    print("\n".join(f"{target:18}{each}" for target, each in states.items()))
    sys.exit(any(each != "current" for each in states.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
