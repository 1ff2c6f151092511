# The opt-in target `optional`: the optional methods beside the default estimator, on seeds that
# none was tuned on. It needs the extras `flow` and `policy`.
optional:
  first_seed: 501
  keep_inputs: false
  cells:
    toy: {problem: toy, budget: 10000}
    rp22: {problem: reliability, parameters: {case: rp22}, budget: 10000}
    four_branches: {problem: reliability, parameters: {case: four_branches}, budget: 10000}
    walk: {problem: walk, budget: 5000}
    crosswalk: {problem: crosswalk, budget: 25000}
  arms:
    default: {method: default}
    flow: {method: flow, only: [toy, rp22, four_branches, walk]}
    policy: {method: policy, only: [walk, crosswalk]}
    pmc: {method: pmc}
