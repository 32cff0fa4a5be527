version: 1
description: Two of four voices through Kim and Park's filters (7), which their experiments share
params:
  files: null     # dry recordings of your own, in place of the voices
  pair: [0, 1]    # which two
  filters:
    - ["0.9 + 0.5z^-1 + 0.3z^-2", "0.5z^-6 + 0.3z^-7 + 0.2z^-8"]
    - ["-0.7z^-9 - 0.3z^-10 - 0.2z^-11", "0.8 - 0.1z^-1"]
blocks:
  voices:
    {type: demo_speech, voices: [john, ljspeech, espeak_low, cori], files: $files, rate: 8000, duration: 10}
  pair: {type: select_channels, in: voices, channels: $pair}
  mix:  {type: fir_mixer, in: pair, filters: $filters}
  stft: {type: stft, in: mix, size: 1024}
outputs: {spectra: stft, images: mix.images, mixing: mix.mixing}
