"""Ways of reading a finished run. None shapes an estimate, and none runs the simulator."""
