version: 1
description: Mitianoudis and Davies's fixed point, which orders the bins by the likelihood ratio
params: {sources: null, fft_size: null, iterations: 100, reference: null}
inputs: {mixture: Signal}
blocks:
  ready:  {type: prepare, in: mixture}
  # Short frames: the fixed point keeps its outputs uncorrelated, as sources are only over many.
  stft:   {type: stft, in: ready, size: $fft_size, ms: 128, precision: single}
  ica:    {type: davies, in: stft, sources: $sources, iterations: $iterations}
  scale:  {type: project_back, in: ica, reference: $reference}
  istft:  {type: istft, in: scale}
  order:  {type: loudest_first, in: istft}
outputs: {sources: order, history: ica.history}
