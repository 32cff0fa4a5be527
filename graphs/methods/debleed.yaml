version: 1
description: For an interview with a close microphone each. It gives every track back without the others
params:
  strength: 1  # 2 takes twice the decibels off the bleed that filtering leaves, and 0 takes none
  sources: null
  fft_size: null
  iterations: 30
inputs: {mixture: Signal}
blocks:
  lined: {type: line_up, in: mixture}
  ready: {type: prepare, in: lined}
  clean:
    graph: own_voices
    in: {ready: ready, microphones: lined}
    strength: $strength
    sources: $sources
    fft_size: $fft_size
    iterations: $iterations
  timed: {type: restore_timing, in: [clean, lined.delays]}
# An output called `tracks` has `flowbss separate` write a file like each input file.
outputs: {sources: timed, tracks: timed}
