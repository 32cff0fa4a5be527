version: 1
description: "Bendermel's figure 5.4: FastICA and Davies's method on two men in an office"
params: {recording: null, fft_size: 512, iterations: 100}   # recording: yours, of two channels
blocks:
  # A simulated room stands in until a recording is named.
  voices:  {type: demo_speech, voices: [john, espeak_low], rate: 16000}
  room:    {type: diffuse_room, in: voices, rt60: 0.15}
  mixture: {type: read_audio, in: {otherwise: room}, path: $recording}
  fastica: {graph: fastica, in: mixture, iterations: $iterations, ica.tolerance: 0}
  davies:
    graph: davies
    in: mixture
    fft_size: $fft_size
    stft.overlap: 0.5
    iterations: $iterations
    ica.tolerance: 0
  heard:      {type: select_channels, in: mixture, channels: [0]}
  by_fastica: {type: select_channels, in: fastica, channels: [0]}
  unparted:   {type: stack, in: [heard, by_fastica]}
  plot:
    type: plot_spectrograms
    in: [unparted, davies]
    titles: ["(a) a microphone, and below it (b) FastICA", (c) and (d) Davies]
    size: 512
    path: figure_5_4.png
  save_fastica: {type: write_audio, in: fastica, path: "fastica_{n}.wav"}
  save_davies:  {type: write_audio, in: davies, path: "davies_{n}.wav"}
outputs: {fastica: fastica, davies: davies}
