version: 1
description: "Kim and Park's figure 3: the performance matrix W A after a fixed step"
params:
  files: null   # two dry recordings of your own
  step_control: fixed
  step: 0.001
  influence: 0
  domain: time
  path: figure_3.png
blocks:
  mix: {graph: kim_park_mixture, files: $files}
  ica:
    type: natural_gradient
    in: mix
    step_control: $step_control
    step: $step
    influence: $influence
    tolerance: 0
  scale:  {type: project_back, in: ica}
  matrix: {type: performance_matrix, in: {demixing: scale, mixing: mix.mixing}}
  sir:    {type: output_sir, in: {demixing: scale, reference: mix.images}}
  plot:   {type: plot_performance, in: matrix, domain: $domain, rate: 8000, path: $path}
outputs: {sir: sir, gains: matrix.gains}
