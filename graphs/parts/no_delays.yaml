version: 1
description: One matrix, or one for each panning, as auto gives it to a panned mix or to sensors
params: {sources: null, reference: null}
inputs: {ready: Signal, gaps: Gaps}
blocks:
  unmix:  {type: fastica, in: ready, sources: $sources}
  scale:  {type: project_back, in: unmix, reference: $reference}
  pieces: {type: follow_panning, in: [scale, unmix], reference: $reference}
  whole:  {type: bridge_gaps, in: [pieces, gaps]}
  order:  {type: loudest_first, in: whole}
outputs: {sources: order}
