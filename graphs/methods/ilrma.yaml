version: 1
description: Independent low-rank matrix analysis, which models each source as a few spectra
params: {sources: null, fft_size: null, iterations: 100, reference: null}
inputs: {mixture: Signal}
blocks:
  mend:  {type: mend_faults, in: mixture}
  ready: {type: prepare, in: mend}
  stft:  {type: stft, in: ready, size: $fft_size, sources: $sources, precision: single}
  white: {type: whiten, in: stft, components: $sources}
  # From a random start, whole bands often land on the wrong output.
  start: {type: per_bin_ica, in: white, iterations: 10, tolerance: 0}
  align: {type: align_permutations, in: start}
  ilrma: {type: ilrma, in: align, iterations: $iterations, bases: 8, warm_up: 10}
  scale: {type: project_back, in: ilrma, reference: $reference}
  istft: {type: istft, in: scale}
  whole: {type: bridge_gaps, in: [istft, mend.gaps]}
  order: {type: loudest_first, in: whole}
outputs: {sources: order, history: ilrma.history}
