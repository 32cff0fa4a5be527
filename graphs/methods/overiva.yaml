version: 1
description: A few sources out of many microphones, with the rest as a background (OverIVA)
params: {sources: 1, fft_size: null, iterations: 100, reference: null}
inputs: {mixture: Signal}
blocks:
  mend:  {type: mend_faults, in: mixture}
  ready: {type: prepare, in: mend}
  stft:  {type: stft, in: ready, size: $fft_size, precision: single}
  white: {type: whiten, in: stft}
  iva:   {type: auxiva, in: white, sources: $sources, iterations: $iterations, model: gauss}
  align: {type: align_permutations, in: iva}
  scale: {type: project_back, in: align, reference: $reference}
  istft: {type: istft, in: scale}
  whole: {type: bridge_gaps, in: [istft, mend.gaps]}
  order: {type: loudest_first, in: whole}
outputs: {sources: order, history: iva.history}
