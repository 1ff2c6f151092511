"""What the user describes: inputs and their laws, failure events, sequential systems."""
