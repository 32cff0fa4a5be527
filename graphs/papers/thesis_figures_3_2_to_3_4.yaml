# On your own sources:
#   --swap first=read_audio --set first.path=a.wav --swap second=read_audio --set second.path=b.wav
version: 1
description: "Bendermel's figures 3.2 to 3.4: a sawtooth and a sine, mixed by eq. 3.20 and separated"
params: {duration: 1}
blocks:
  first:   {type: sawtooth, frequency: 7, rate: 1000, duration: $duration}
  second:  {type: sine, frequency: 4, rate: 1000, duration: $duration}
  sources: {type: stack, in: [first, second]}
  mix:     {type: matrix_mixer, in: sources, matrix: [[-0.3784, 0.8537], [0.8600, 0.5936]]}
  ica:     {type: fastica, in: mix}
  score:   {type: cross_talk, in: {demixing: ica.demixing, mixing: mix.mixing, sources: sources}}
  plot:
    type: plot_waveforms
    in: [sources, mix, ica]
    titles: ["3.2 Sources", "3.3 Mixtures", "3.4 Estimates"]
    path: thesis_figures_3_2_to_3_4.png
outputs: {scores: score}
