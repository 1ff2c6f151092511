"""Finding the ways of failing by trials that no hint of the robustness has to lead to."""
