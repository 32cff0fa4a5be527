version: 1
params: {leak: 0.4}
blocks:
  sine:  {type: sine, frequency: 50}
  saw:   {type: sawtooth, frequency: 71}
  both:  {type: stack, in: [sine, saw]}
  mix:   {type: matrix_mixer, in: both, matrix: [[1, $leak], [0.5, 1]]}
  ica:   {type: fastica, in: mix}
  score: {type: bss_eval, in: {estimate: ica, reference: mix.images}, taps: 1}
outputs: {scores: score}
sweep:
  axes: {leak: [0.3, 0.6]}
