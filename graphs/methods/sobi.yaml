version: 1
description: Second-order blind identification, for mixtures without delays of sources whose spectra differ
params: {sources: null, iterations: 200, reference: null}
inputs: {mixture: Signal}
blocks:
  ready: {type: prepare, in: mixture}
  ica:   {type: sobi, in: ready, sources: $sources, iterations: $iterations}
  scale: {type: project_back, in: ica, reference: $reference}
  order: {type: loudest_first, in: scale}
outputs: {sources: order, history: ica.history}
