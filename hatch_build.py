"""Adds the workflow to a built wheel. An editable install reads it from the checkout instead."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WorkflowHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version != "editable":
            names = runpy.run_path(str(Path(self.root, "src/aris/cli/reproduce.py")))["WORKFLOW"]
            build_data["force_include"] |= {name: f"aris/workflow/{name}" for name in names}
