# flowbss sweep thesis_table_5_2
# On your own sources:  --set 'files=[a.wav,b.wav,c.wav,d.wav,e.wav]'
version: 1
description: "Bendermel's table 5.2: Infomax's cross-talk error by learning rate, over 20 random mixtures"
params: {files: null, learning_rate: 1.0e-4}
blocks:
  sources: {type: demo_speech, count: 5, files: $files, rate: 8000, duration: 6.25}  # 50,000 samples
  mix:     {type: matrix_mixer, in: sources}
  ica:     # ten passes are 500,000 updates
    type: infomax
    in: mix
    rule: plain
    nonlinearity: tanh
    learning_rate: $learning_rate
    iterations: 10
    tolerance: 0
  score:   {type: cross_talk, in: {demixing: ica.demixing, mixing: mix.mixing, sources: sources}}
outputs: {scores: score}
sweep:
  axes: {learning_rate: [5.0e-5, 1.0e-4, 5.0e-4, 1.0e-3]}
  seeds: 20
  figures: [cross_talk]
  stats: [mean, sd, max]
