version: 1
description: "Kim and Park's figure 2: each bin's magnitude, and the step that its level gives it"
params: {files: null}   # two dry recordings of your own
blocks:
  mix:  {graph: kim_park_mixture, files: $files}
  plot: {type: plot_bin_steps, in: mix, path: figure_2.png}
