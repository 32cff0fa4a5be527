version: 1
description: "Kim and Park's table 1: the SIR of fixed and variable steps (`flowbss sweep` gives it all)"
params:
  files: null   # four dry recordings of your own: two men and two women
  pair: [0, 1]
  step_control: levels
  step: 0.004
  influence: 0
  iterations: 100
blocks:
  mix: {graph: kim_park_mixture, files: $files, pair: $pair}
  ica:
    type: natural_gradient
    in: mix
    step_control: $step_control
    step: $step
    influence: $influence
    iterations: $iterations
    tolerance: 0
  # The paper does not say that it settles the bins' scale or order, so all three are scored.
  scale:       {type: project_back, in: ica}
  align:       {type: align_permutations, in: ica}
  align_scale: {type: project_back, in: align}
  raw:     {type: output_sir, in: {demixing: ica, reference: mix.images}}
  scaled:  {type: output_sir, in: {demixing: scale, reference: mix.images}}
  aligned: {type: output_sir, in: {demixing: align_scale, reference: mix.images}}
outputs: {raw: raw, scaled: scaled, aligned: aligned}
sweep:
  axes:
    mixing:
      instantaneous: {mix.filters: [[2, 1], [1, 1]]}   # their (6)
      convolutive: {}
    step_control: [fixed, frame, levels]
    step: [0.000125, 0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008]   # they take each rule's best
    pair: [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]
  average: [pair]
  figures: [raw.sir, scaled.sir, aligned.sir]
  stats: [mean, min, max]
