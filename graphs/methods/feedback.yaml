version: 1
description: Torkkola's time-domain network, for short echoes and a microphone near each source
params: {sources: null, taps: null, iterations: null, reference: null}
inputs: {mixture: Signal}
blocks:
  ready:   {type: prepare, in: mixture}
  network: {type: feedback_network, in: ready, sources: $sources, taps: $taps, iterations: $iterations}
  scale:   {type: project_back, in: network, reference: $reference}
  order:   {type: loudest_first, in: scale}
outputs: {sources: order, history: network.history}
