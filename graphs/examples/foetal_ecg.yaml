# flowbss separate foetal_ecg.dat --method foetal_ecg -o out
version: 1
description: The heartbeats of a mother and her foetus, from electrodes on her skin, with pictures
params: {sources: null}
inputs: {mixture: Signal}
blocks:
  ica:   {type: fastica, in: mixture, sources: $sources}
  plot:  {type: plot_components, in: ica, path: components.png}
  even:  {type: gain, in: mixture, normalise: true}
  leads: {type: plot_waveforms, in: [even, ica], titles: [Leads, Components], path: leads.png}
outputs: {sources: ica}
