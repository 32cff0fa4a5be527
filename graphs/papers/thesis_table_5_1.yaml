# flowbss sweep thesis_table_5_1
# On your own sources:  --set 'files=[a.wav,b.wav,c.wav,d.wav,e.wav]'
version: 1
description: "Bendermel's table 5.1: FastICA's cross-talk error by nonlinearity, over 20 random mixtures"
params: {files: null, nonlinearity: tanh}
blocks:
  sources: {type: demo_speech, count: 5, files: $files, rate: 8000, duration: 6.25}  # 50,000 samples
  mix:     {type: matrix_mixer, in: sources}
  ica:     {type: fastica, in: mix, nonlinearity: $nonlinearity}
  score:   {type: cross_talk, in: {demixing: ica.demixing, mixing: mix.mixing, sources: sources}}
outputs: {scores: score}
sweep:
  axes: {nonlinearity: [tanh, cube, gauss]}
  seeds: 20
  figures: [cross_talk]
  stats: [mean, sd, max]
