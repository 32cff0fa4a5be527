# On your own sources:  --set 'files=[a.wav,b.wav,c.wav,d.wav,e.wav]'
version: 1
description: "Bendermel's figure 5.1: five test signals, with a random mixture and FastICA's estimates"
params: {files: null}
blocks:
  sources: {type: demo_speech, count: 5, files: $files, rate: 8000, duration: 6.25}  # 50,000 samples
  mix:     {type: matrix_mixer, in: sources}
  ica:     {type: fastica, in: mix}
  score:   {type: cross_talk, in: {demixing: ica.demixing, mixing: mix.mixing, sources: sources}}
  plot:
    type: plot_waveforms
    in: [sources, mix, ica]
    titles: ["5.1 Test signals", Mixtures, Estimates]
    path: thesis_figure_5_1.png
outputs: {scores: score}
