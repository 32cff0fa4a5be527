version: 1
description: Per-bin ICA, for a quick result where all talk at once in a room
params: {sources: null, fft_size: null, iterations: 15, reference: null}
inputs: {mixture: Signal}
blocks:
  mend:  {type: mend_faults, in: mixture}
  ready: {type: prepare, in: mend}
  stft:  {type: stft, in: ready, size: $fft_size, sources: $sources, precision: single}
  white: {type: whiten, in: stft, components: $sources}
  ica:   {type: per_bin_ica, in: white, iterations: $iterations, tolerance: 0}
  align: {type: align_permutations, in: ica}
  scale: {type: project_back, in: align, reference: $reference}
  istft: {type: istft, in: scale}
  whole: {type: bridge_gaps, in: [istft, mend.gaps]}
  order: {type: loudest_first, in: whole}
outputs: {sources: order}
