version: 1
description: "Bendermel's figure 5.2: the spectrograms of a man's and a woman's voice"
params: {files: null}   # two dry recordings of your own
blocks:
  voices: {type: demo_speech, voices: [john, ljspeech], files: $files, rate: 8000, duration: 6.25}
  plot:   {type: plot_spectrograms, in: [voices], size: 512, path: figure_5_2.png}
outputs: {voices: voices}
