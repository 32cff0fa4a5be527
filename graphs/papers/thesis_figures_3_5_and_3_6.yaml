# On your own sources:  --swap sources=demo_speech --set 'sources.files=[a.wav,b.wav]'
version: 1
description: "Bendermel's figures 3.5 and 3.6: the joint density of two uniform sources, mixed and separated"
blocks:
  sources: {type: noise, distribution: uniform, channels: 2, rate: 1000, duration: 5}
  mix:     {type: matrix_mixer, in: sources, matrix: [[-0.3784, 0.8537], [0.8600, 0.5936]]}
  ica:     {type: fastica, in: mix, restore_mean: true}
  score:   {type: cross_talk, in: {demixing: ica.demixing, mixing: mix.mixing, sources: sources}}
  plot:
    type: plot_scatter
    in: [mix, ica]
    titles: ["3.5 Mixtures", "3.6 Estimates"]
    path: thesis_figures_3_5_and_3_6.png
outputs: {scores: score}
