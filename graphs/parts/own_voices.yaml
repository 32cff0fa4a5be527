version: 1
description: Each close microphone without the others' voices, as debleed and auto give it
params: {sources: null, fft_size: null, iterations: 30, strength: 1}
inputs: {ready: Signal, microphones: Signal}  # the recording after `prepare`, and before it
blocks:
  open:  {type: prepare_close, in: ready, sources: $sources}
  stft:  {type: stft, in: open, size: $fft_size, sources: $sources, precision: single}
  white: {type: whiten, in: stft, components: $sources}
  ica:   {type: per_bin_ica, in: white, iterations: $iterations, tolerance: 0}
  align: {type: align_permutations, in: ica}
  own:   {type: own_microphones, in: align}
  istft: {type: istft, in: own}
  mute:  {type: mute_bleed, in: {tracks: istft, microphones: microphones}, strength: $strength}
outputs: {tracks: mute}
