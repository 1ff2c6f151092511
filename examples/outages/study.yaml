# How often do line outages overload a 30-bus grid? Needs: pip install pandapower
#   aris run examples/outages/study.yaml --workers 2
inputs:
  line 1: &out {distribution: bernoulli, p: 0.002}
  line 2: *out
  line 3: *out
  line 4: *out
  line 5: *out
  line 6: *out
  line 7: *out
  line 8: *out
  line 9: *out
  line 10: *out
  line 11: *out
  line 12: *out
  line 13: *out
  line 14: *out
  line 15: *out
  line 16: *out
  line 17: *out
  line 18: *out
  line 19: *out
  line 20: *out
  line 21: *out
  line 22: *out
  line 23: *out
  line 24: *out
  line 25: *out
  line 26: *out
  line 27: *out
  line 28: *out
  line 29: *out
  line 30: *out
  line 31: *out
  line 32: *out
  line 33: *out
  line 34: *out
  line 35: *out
  line 36: *out
  line 37: *out
  line 38: *out
  line 39: *out
  line 40: *out
  line 41: *out
  load 1: &factor {distribution: normal, mean: 1, std: 0.05}
  load 2: *factor
  load 3: *factor
  load 4: *factor
  load 5: *factor
  load 6: *factor
  load 7: *factor
  load 8: *factor
  load 9: *factor
  load 10: *factor
  load 11: *factor
  load 12: *factor
  load 13: *factor
  load 14: *factor
  load 15: *factor
  load 16: *factor
  load 17: *factor
  load 18: *factor
  load 19: *factor
  load 20: *factor
simulator:
  function: grid.py:highest_loading
tail: upper
thresholds: 130  # percent of a line's rating
budget: 2000
