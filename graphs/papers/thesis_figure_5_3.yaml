version: 1
description: "Bendermel's figure 5.3: FastICA and Davies's method on the filters (5.2)"
params: {files: null, fft_size: 512, iterations: 100}   # files: two dry recordings of your own
blocks:
  voices: {type: demo_speech, voices: [john, ljspeech], files: $files, rate: 8000, duration: 6.25}
  mix:
    type: fir_mixer
    in: voices
    filters:
      - ["1 - 0.4z^-25 - 0.2z^-45", "0.4z^-20 - 0.2z^-28 + 0.1z^-36"]
      - ["0.3z^-10 + 0.3z^-22 + 0.1z^-34", "1 - 0.3z^-20 + 0.2z^-38"]
  fastica: {graph: fastica, in: mix, iterations: $iterations, ica.tolerance: 0}
  davies:
    graph: davies
    in: mix
    fft_size: $fft_size
    stft.overlap: 0.5
    iterations: $iterations
    ica.tolerance: 0
  fastica_score: {type: bss_eval, in: {estimate: fastica, reference: mix.images}}
  davies_score:  {type: bss_eval, in: {estimate: davies, reference: mix.images}}
  fastica_sir:   {type: output_sir, in: {demixing: fastica, reference: mix.images}}
  davies_sir:    {type: output_sir, in: {demixing: davies, reference: mix.images}}
  # The first voice is the louder at microphone 0, so both methods give it first.
  source:     {type: select_channels, in: voices, channels: [0]}
  by_fastica: {type: select_channels, in: fastica, channels: [0]}
  by_davies:  {type: select_channels, in: davies, channels: [0]}
  plot:
    type: plot_spectrograms
    in: [source, by_fastica, by_davies]
    titles: [(a) source, (b) FastICA, (c) Davies]
    size: 512
    path: figure_5_3.png
outputs:
  {fastica: fastica_score, davies: davies_score, fastica_sir: fastica_sir, davies_sir: davies_sir}
sweep:
  axes:
    fft_size, davies.stft.overlap: [[512, 0.5], [1024, 0.75]]   # the thesis's, and `davies`'s own
  figures: [davies_sir.input_sir, sdr, fastica_sir.sir, davies_sir.sir]
  stats: [mean, min, max]
