# How often is an SRAM cell's read margin under 20 mV? Needs ngspice.
#   aris run examples/sram/study.yaml --workers 2
inputs:  # each transistor's shift in threshold voltage
  pd1: &pull_down {distribution: normal, mean: 0, std: 0.022}
  pu1: &pull_up {distribution: normal, mean: 0, std: 0.033}
  ax1: &access {distribution: normal, mean: 0, std: 0.026}
  pd2: *pull_down
  pu2: *pull_up
  ax2: *access
simulator:
  command: [ngspice, -b, "{scratch}/cell.cir"]
  templates: {cell.cir: cell.cir.in}
  outputs:
    high: '^hi\s*=\s*(\S+)'
    low: '^lo\s*=\s*(\S+)'
  timeout: 20
failure: high <= 0.02 or low >= -0.02
budget: 200
