# It needs the true sources, so it runs in a sweep:  flowbss sweep fdica,oracle_fdica FOLDER...
version: 1
description: The method fdica with its bins aligned by the true sources, as a mark in sweeps
params: {sources: null, fft_size: null, iterations: 100}
inputs: {mixture: Signal, references: Signal}
blocks:
  mend:   {type: mend_faults, in: mixture}
  ready:  {type: prepare, in: mend}
  stft:   {type: stft, in: ready, size: $fft_size, sources: $sources, precision: single}
  white:  {type: whiten, in: stft, components: $sources}
  ica:    {type: per_bin_ica, in: white, iterations: $iterations}
  align:  {type: align_by_oracle, in: {spectrogram: ica, reference: references}}
  scale:  {type: project_back, in: align}
  istft:  {type: istft, in: scale}
  whole:  {type: bridge_gaps, in: [istft, mend.gaps]}
outputs: {sources: whole, history: ica.history}
