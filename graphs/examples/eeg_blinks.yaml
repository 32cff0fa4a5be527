# flowbss separate eeg.npy --rate 128 --method eeg_blinks --set eyes=0 -o out
version: 1
description: An EEG without its eye blinks; `eyes` is the channel that shows them best
params: {eyes: 0, sources: null}
inputs: {mixture: Signal}
blocks:
  steady: {type: filter, in: mixture, low: 1}  # slow drifts would take up components
  ica:    {type: infomax, in: steady, sources: $sources}
  clean:
    type: remove_components
    in: {signal: mixture, demixing: ica.demixing}
    dominating: [$eyes]
  before: {type: select_channels, in: mixture, channels: [$eyes]}
  after:  {type: select_channels, in: clean, channels: [$eyes]}
  both:   {type: stack, in: [before, after]}
  plot:   {type: plot_waveforms, in: both, title: As recorded (above) and cleaned, path: blinks.png}
outputs: {sources: clean}
