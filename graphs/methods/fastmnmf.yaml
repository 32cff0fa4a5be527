version: 1
description: FastMNMF2 with its Wiener filter, for fewer or more sources than microphones
params: {sources: null, fft_size: null, iterations: 100, reference: null}
inputs: {mixture: Signal}
blocks:
  mend:  {type: mend_faults, in: mixture}
  ready: {type: prepare, in: mend}
  stft:  {type: stft, in: ready, size: $fft_size, sources: $sources, precision: single}
  # Left in, spare microphones would split a voice over outputs, which the aligner then mixes up.
  white: {type: whiten, in: stft, components: $sources, at_most: true}
  # From a random start, whole bands often land on the wrong output.
  start: {type: per_bin_ica, in: white, iterations: 10, tolerance: 0}
  align: {type: align_permutations, in: start}
  mnmf:
    type: fastmnmf
    in: align
    sources: $sources
    iterations: $iterations
    warm_up: 10
    reference: $reference
  istft: {type: istft, in: mnmf}
  whole: {type: bridge_gaps, in: [istft, mend.gaps]}
  order: {type: loudest_first, in: whole}
outputs: {sources: order, history: mnmf.history}
