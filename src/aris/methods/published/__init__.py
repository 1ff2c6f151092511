"""The paper's method, and its cross-entropy baseline."""
