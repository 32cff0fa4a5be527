version: 1
description: Independent vector analysis, which separates all frequencies together
params: {sources: null, fft_size: null, iterations: 100, reference: null}
inputs: {mixture: Signal}
blocks:
  mend:   {type: mend_faults, in: mixture}
  ready:  {type: prepare, in: mend}
  stft:   {type: stft, in: ready, size: $fft_size, sources: $sources, precision: single}
  white:  {type: whiten, in: stft, components: $sources}
  iva:    {type: auxiva, in: white, iterations: $iterations, model: gauss}
  align:  {type: align_permutations, in: iva}  # IVA alone often leaves whole bands swapped
  scale:  {type: project_back, in: align, reference: $reference}
  istft:  {type: istft, in: scale}
  whole:  {type: bridge_gaps, in: [istft, mend.gaps]}
  order:  {type: loudest_first, in: whole}
outputs: {sources: order, history: iva.history}
