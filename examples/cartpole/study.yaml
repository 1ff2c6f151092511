# How often does a noisy controller drop the pole? Needs: pip install gymnasium
#   aris run examples/cartpole/study.yaml --workers 2
inputs:
  position: &start {distribution: uniform, loc: -0.05, scale: 0.1}
  speed: *start
  angle: *start
  spin: *start
  pole: {distribution: choice, chances: {short: 0.2, medium: 0.7, long: 0.1}}
  noise 1: &noise {distribution: normal, mean: 0, std: 0.052}
  noise 2: *noise
  noise 3: *noise
  noise 4: *noise
  noise 5: *noise
  noise 6: *noise
  noise 7: *noise
  noise 8: *noise
  noise 9: *noise
  noise 10: *noise
  noise 11: *noise
  noise 12: *noise
  noise 13: *noise
  noise 14: *noise
  noise 15: *noise
  noise 16: *noise
  noise 17: *noise
  noise 18: *noise
  noise 19: *noise
  noise 20: *noise
  noise 21: *noise
  noise 22: *noise
  noise 23: *noise
  noise 24: *noise
  noise 25: *noise
  noise 26: *noise
  noise 27: *noise
  noise 28: *noise
  noise 29: *noise
  noise 30: *noise
  noise 31: *noise
  noise 32: *noise
  noise 33: *noise
  noise 34: *noise
  noise 35: *noise
  noise 36: *noise
  noise 37: *noise
  noise 38: *noise
  noise 39: *noise
  noise 40: *noise
  noise 41: *noise
  noise 42: *noise
  noise 43: *noise
  noise 44: *noise
  noise 45: *noise
  noise 46: *noise
  noise 47: *noise
  noise 48: *noise
  noise 49: *noise
  noise 50: *noise
  noise 51: *noise
  noise 52: *noise
  noise 53: *noise
  noise 54: *noise
  noise 55: *noise
  noise 56: *noise
  noise 57: *noise
  noise 58: *noise
  noise 59: *noise
  noise 60: *noise
  noise 61: *noise
  noise 62: *noise
  noise 63: *noise
  noise 64: *noise
  noise 65: *noise
  noise 66: *noise
  noise 67: *noise
  noise 68: *noise
  noise 69: *noise
  noise 70: *noise
  noise 71: *noise
  noise 72: *noise
  noise 73: *noise
  noise 74: *noise
  noise 75: *noise
  noise 76: *noise
  noise 77: *noise
  noise 78: *noise
  noise 79: *noise
  noise 80: *noise
  noise 81: *noise
  noise 82: *noise
  noise 83: *noise
  noise 84: *noise
  noise 85: *noise
  noise 86: *noise
  noise 87: *noise
  noise 88: *noise
  noise 89: *noise
  noise 90: *noise
  noise 91: *noise
  noise 92: *noise
  noise 93: *noise
  noise 94: *noise
  noise 95: *noise
  noise 96: *noise
  noise 97: *noise
  noise 98: *noise
  noise 99: *noise
  noise 100: *noise
simulator:
  function: rollout.py:largest_angle
tail: upper
thresholds: 12  # degrees
budget: 25000
