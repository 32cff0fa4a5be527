version: 1
description: Smaragdis's natural gradient in each frequency bin, with his influence factor
params:
  {sources: null, fft_size: null, iterations: 200, reference: null, step: 0.0015, influence: 0.5}
inputs: {mixture: Signal}
blocks:
  ready:  {type: prepare, in: mixture}
  stft:   {type: stft, in: ready, size: $fft_size, ms: 256, precision: single}
  ica:
    type: natural_gradient
    in: stft
    sources: $sources
    iterations: $iterations
    step: $step
    influence: $influence
  align:  {type: align_permutations, in: ica}   # in a room, the influence factor is not enough
  scale:  {type: project_back, in: align, reference: $reference}
  istft:  {type: istft, in: scale}
  order:  {type: loudest_first, in: istft}
outputs: {sources: order, history: ica.history}
