version: 1
description: "Kim and Park's figure 4: W A after the ten-level step, with the influence factor"
params:
  files: null   # two dry recordings of your own
  step: 0.002
  influence: 0.5
  domain: time
  path: figure_4.png
blocks:
  run:
    graph: kim_park_figure_3
    files: $files
    step_control: levels
    step: $step
    influence: $influence
    domain: $domain
    path: $path
outputs: {sir: run.sir, gains: run.gains}
