version: 1
description: "Kim and Park's figure 5: the performance matrix of their figure 4, by frequency"
params: {files: null}   # two dry recordings of your own
blocks:
  run: {graph: kim_park_figure_4, files: $files, domain: frequency, path: figure_5.png}
outputs: {sir: run.sir, gains: run.gains}
