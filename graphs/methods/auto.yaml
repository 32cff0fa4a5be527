version: 1
description: The default, a chain of stages that mend each other's mistakes
params: {sources: null, fft_size: null, iterations: 15, reference: null}
inputs: {mixture: Signal}
blocks:
  ready:   {type: prepare, in: mixture}
  stft:    {type: stft, in: ready, size: $fft_size, precision: single}
  white:   {type: whiten, in: stft, components: $sources}
  iva:     {type: auxiva, in: white, iterations: $iterations, tolerance: 0}
  ica:     {type: per_bin_ica, in: iva, iterations: $iterations, tolerance: 0}
  align:   {type: align_permutations, in: ica}
  scale:   {type: project_back, in: align, reference: $reference}
  istft:   {type: istft, in: scale}
  order:   {type: loudest_first, in: istft}
outputs: {sources: order}
