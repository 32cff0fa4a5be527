version: 1
description: Masks from the directions in each bin, for more sources than microphones
params: {sources: null, fft_size: null, iterations: 15, reference: null}
inputs: {mixture: Signal}
blocks:
  ready: {type: prepare, in: mixture}
  stft:  {type: stft, in: ready, size: $fft_size, ms: 256, precision: single}
  masks: {type: clustering, in: stft, sources: $sources, iterations: $iterations, reference: $reference}
  istft: {type: istft, in: masks}
  order: {type: loudest_first, in: istft}
outputs: {sources: order}
