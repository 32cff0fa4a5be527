version: 1
description: Bell and Sejnowski's Infomax by a quasi-Newton solver, for mixtures without delays
params: {sources: null, iterations: 500, reference: null}
inputs: {mixture: Signal}
blocks:
  ready: {type: prepare, in: mixture}
  ica:   {type: infomax, in: ready, sources: $sources, iterations: $iterations}
  scale: {type: project_back, in: ica, reference: $reference}
  order: {type: loudest_first, in: scale}
outputs: {sources: order, history: ica.history}
