"""The measurements beyond the paper. Each module is a target of the workflow; see `measure`."""
