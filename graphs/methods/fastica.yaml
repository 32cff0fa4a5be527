version: 1
description: FastICA, for mixtures without delays, such as ECG, EEG and panned sound
params: {sources: null, iterations: 500, reference: null}
inputs: {mixture: Signal}
blocks:
  ready: {type: prepare, in: mixture}
  ica:   {type: fastica, in: ready, sources: $sources, iterations: $iterations}
  scale: {type: project_back, in: ica, reference: $reference}
  order: {type: loudest_first, in: scale}
outputs: {sources: order, history: ica.history}
