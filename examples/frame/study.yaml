# How often does a steel portal frame yield, sway or buckle? Needs: pip install openseespy
#   aris run examples/frame/study.yaml
inputs:  # in kN and m
  dead: {distribution: normal, mean: 12, cov: 0.10}
  live: {distribution: gumbel, mean: 8, cov: 0.25}
  wind: {distribution: gumbel, mean: 20, cov: 0.30}
  strength: {distribution: lognormal, mean: 390e3, cov: 0.07}
  modulus: {distribution: lognormal, mean: 210e6, cov: 0.04}
  inertia: {distribution: lognormal, mean: 8.356e-5, cov: 0.04}
simulator:
  function: frame.py:utilisations
failure: stress >= 1 or drift >= 1 or buckling >= 1
budget: 120
