version: 1
description: Kim and Park's natural gradient, whose step shortens where the input is loud
params:
  {sources: null, fft_size: null, iterations: 200, reference: null, step: 0.015, step_control: frame}
inputs: {mixture: Signal}
blocks:
  ready:  {type: prepare, in: mixture}
  stft:   {type: stft, in: ready, size: $fft_size, ms: 256, precision: single}
  ica:
    type: per_bin_ica
    in: stft                                    # not whitened: the step follows the bins' levels
    rule: natural_gradient
    sources: $sources
    iterations: $iterations
    step: $step
    step_control: $step_control
  align:  {type: align_permutations, in: ica}
  scale:  {type: project_back, in: align, reference: $reference}
  istft:  {type: istft, in: scale}
  order:  {type: loudest_first, in: istft}
outputs: {sources: order, history: ica.history}
