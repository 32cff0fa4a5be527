version: 1
description: A few sources out of many microphones, with the rest as a background (OverIVA)
params: {sources: 1, fft_size: null, iterations: 100, reference: null}
inputs: {mixture: Signal}
blocks:
  ready: {type: prepare, in: mixture}
  stft:  {type: stft, in: ready, size: $fft_size, precision: single}
  white: {type: whiten, in: stft}
  iva:   {type: auxiva, in: white, sources: $sources, iterations: $iterations, model: gauss}
  align: {type: align_permutations, in: iva}
  scale: {type: project_back, in: align, reference: $reference}
  istft: {type: istft, in: scale}
  order: {type: loudest_first, in: istft}
outputs: {sources: order, history: iva.history}
