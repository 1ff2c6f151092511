"""Run every sampler on one network's cases. Of a case, only the evidence is used.

python -m paper.bayesnet.sample JOB CASES BUNDLE
"""

import json
import sys
import warnings
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from aris.bayesnet import Network, NoEstimate, UnreliableWarning, infer, read
from aris.bayesnet.api import METHODS
from aris.store import records
from paper.bayesnet.networks import shipped

type Run = dict[str, Any]


def run(network: Network, evidence: Mapping[str, str], **options: Any) -> Run | None:
    """One call's answer, laid out as a case's marginals are; None if it gave no estimate."""
    try:
        with warnings.catch_warnings(action="ignore", category=UnreliableWarning):
            posterior = infer(network, evidence, **options)
    except NoEstimate:
        return None
    hidden = [name for name in network if name not in evidence]
    return {
        "marginals": np.array([p for n in hidden for p in posterior.marginals[n].values()]),
        "errors": np.array([e for n in hidden for e in posterior.standard_errors[n].values()]),
        "log_evidence": posterior.log_evidence,
        "log_evidence_error": posterior.log_evidence_error,
        "ess": posterior.ess,
        "warned": bool(posterior.warnings),
    }


def main(description: str, cases_path: str, path: str) -> None:
    job = json.loads(description)
    network = read(shipped()[job["network"]])
    evidences = [case["evidence"] for case in records.read(cases_path, "set of cases")]

    def by_case_and_seed(arm: str, samples: int) -> list[list[Run | None]]:
        method = METHODS[job["arms"][arm]["method"]](**job["arms"][arm]["settings"])
        stream = zlib.crc32(f"{job['network']} {arm} {samples}".encode())
        return [
            [
                run(network, evidence, samples=samples, method=method, rng=[seed, case, stream])
                for seed in range(1, job["seeds"] + 1)
            ]
            for case, evidence in enumerate(evidences)
        ]

    runs = {
        arm: {str(samples): by_case_and_seed(arm, samples) for samples in spec["budgets"]}
        for arm, spec in job["arms"].items()
    }
    records.write(path, "set of runs", {"job": job, "nodes": len(network), "runs": runs})


if __name__ == "__main__":
    main(*sys.argv[1:])
