version: 1
description: Masks from the directions in each bin, for more sources than microphones
params: {sources: null, fft_size: null, iterations: 15, reference: null}
inputs: {mixture: Signal}
blocks:
  mend:  {type: mend_faults, in: mixture}
  ready: {type: prepare, in: mend}
  stft:  {type: stft, in: ready, size: $fft_size, ms: 256, precision: single}
  masks: {type: clustering, in: stft, sources: $sources, iterations: $iterations, reference: $reference}
  istft: {type: istft, in: masks}
  whole: {type: bridge_gaps, in: [istft, mend.gaps]}
  order: {type: loudest_first, in: whole}
outputs: {sources: order}
