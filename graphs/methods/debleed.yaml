version: 1
description: For an interview with a close microphone each. It gives every track back without the others
params:
  strength: 1  # 2 takes twice the decibels off the bleed that filtering leaves, and 0 takes none
  sources: null
  fft_size: null
  iterations: 30
inputs: {mixture: Signal}
blocks:
  ready: {type: prepare, in: mixture}
  clean:
    graph: own_voices
    in: {ready: ready, microphones: mixture}
    strength: $strength
    sources: $sources
    fft_size: $fft_size
    iterations: $iterations
# An output called `tracks` has `flowbss separate` write a file like each input file.
outputs: {sources: clean, tracks: clean}
