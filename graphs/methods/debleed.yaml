version: 1
description: For an interview with a close microphone each. It gives every track back without the others
params: {sources: null, fft_size: null, iterations: 30}
inputs: {mixture: Signal}
blocks:
  ready: {type: prepare, in: mixture}
  stft:  {type: stft, in: ready, size: $fft_size, sources: $sources, precision: single}
  white: {type: whiten, in: stft, components: $sources}
  ica:   {type: per_bin_ica, in: white, iterations: $iterations, tolerance: 0}
  align: {type: align_permutations, in: ica}
  own:   {type: own_microphones, in: align}
  istft: {type: istft, in: own}
  mute:  {type: mute_bleed, in: {tracks: istft, microphones: mixture}}
# An output called `tracks` has `flowbss separate` write a file like each input file.
outputs: {sources: mute, tracks: mute}
