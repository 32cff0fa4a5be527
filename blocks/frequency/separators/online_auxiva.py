"""Separating as the sound arrives.

A room needs long frames, but nobody has to wait for one: the demixer is learned from the past in
long frames, and applied as an FIR filter. Only that filter's look-ahead and block are latency.

No demixer can be learned from a lone talker, or keeps up with one who walks. So the same
look-ahead also serves masks in short frames, which take over wherever the demixer fails.
"""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.separator import check_source_count
from flowbss.blocks.frequency.finishing.project_back import Reference, at_reference, image_matrix
from flowbss.blocks.frequency.separators.live.crossfade import Crossfade
from flowbss.blocks.frequency.separators.live.live_filter import LiveFilter, causal_taps
from flowbss.blocks.frequency.separators.live.masking import HOPS_LATE, Masking
from flowbss.blocks.frequency.separators.live.tracking import FRAMES_A_SOURCE, Tracker, load_kernels
from flowbss.blocks.preprocessing.prepare import Prepare
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.live_turns import LiveTurns
from flowbss.numerics.memory import require_memory
from flowbss.numerics.stft import Framing, fast_size
from flowbss.numerics.threads import using_threads
from flowbss.streaming import StreamState
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal

FRAME_SECONDS = 0.384  # a shorter frame spans less of the echoes, and a longer one gives few frames
SHORTEST_FRAME = 64  # samples, for sensors at low rates
HOPS_A_FRAME = 3  # more would add frames that tell nothing new
HOPS_A_ROUND, IDLE_HOPS_A_ROUND = 5, 40  # the demixer is idle while only the masks are heard
BLOCKS_A_LATENCY = 4  # the block takes a quarter, and leaves the rest to the filters' look-ahead
MASKS_CHANNELS = 8  # with more, the masks would not keep up
MASKS_HOP_SECONDS = 0.03, 0.064  # the least and the most; the look-ahead decides
HEADROOM = 2  # an output's peak over the input's, at most: talkers can cancel there, but not much
MAX_CHANNELS = 32  # a round's cost grows at least with their square
BYTES_A_POINT = 64  # of the memory, with the copies that a round makes
FRAMES_A_PUSH = 8  # of a whole signal: it only sets how often progress is shown


class OnlineAuxiva(Block):
    """Separate live audio: AuxIVA in narrow bands, relearned all along from the last few seconds.

    Where people take turns or move, a mixture model of their places and a Wiener filter take
    over. It gives the sources as a microphone hears them, in no set order. It can stream, and a
    whole signal comes out exactly as its stream would.
    """

    sources: int | None = Field(
        None, ge=1, description="How many sources to find; null gives one a channel."
    )
    latency_ms: float = Field(
        256,
        ge=8,
        le=10_000,
        description="The longest that a sample may be held back. The latency in use is "
        "min(this, frame / 2 + min(this / 4, frame / 3)). With the default frame, that is all of "
        "it up to 256, and 320 from 512 on. Following turns takes 120 or more.",
    )
    memory_seconds: float = Field(
        5,
        ge=1,
        le=120,
        description="How much sound AuxIVA learns from. More separates still talkers better, and "
        "follows moving ones more slowly.",
    )
    fft_size: int | None = Field(
        None,
        ge=SHORTEST_FRAME,
        le=1 << 18,
        description="The frame and the filters' length; null is 384 ms.",
    )
    iterations: int = Field(
        3,
        ge=1,
        le=100,
        description="Updates in each round of learning; twice as many while its memory fills.",
    )
    reference: Reference = None

    def run(self, mixture: Signal, context: Context) -> Signal:
        Prepare().run(mixture, context)  # for its refusals: unlike a stream, a file can be judged
        state = self.stream(mixture.rate)
        step = FRAMES_A_PUSH * state.framing.size
        pieces = [
            state.push(mixture.data[:, n * step : (n + 1) * step])
            for n in context.progress(-(-mixture.length // step))
        ]
        sources = mixture.with_data(np.hstack([*pieces, state.flush()]), names=())
        if not state.has_learned:
            context.warn("the recording ended before anything was learned: give several seconds")
        width = mixture.channels if self.reference == "all" else 1
        return sources.relabelled(projected=True, channels_per_source=width)

    def stream(self, rate: float) -> "OnlineState":
        return OnlineState(self, rate)


class OnlineState(StreamState):
    """Cuts the input into fixed blocks, so that how it arrives changes nothing."""

    def __init__(self, settings: OnlineAuxiva, rate: float) -> None:
        size = settings.fft_size or fast_size(max(FRAME_SECONDS * rate, SHORTEST_FRAME))
        self.framing = Framing(size, size // HOPS_A_FRAME)
        allowed = int(settings.latency_ms * rate / 1000)
        self._block = min(max(allowed // BLOCKS_A_LATENCY, 1), self.framing.hop)
        self._ahead = min(max(allowed - self._block, 0), size // 2)
        self.latency = self._block + self._ahead
        self.has_learned = False
        self._settings, self._rate = settings, rate
        self._capacity = round(settings.memory_seconds * rate / self.framing.hop)
        self._early = self._ahead  # outputs still to come that lie before the input's start
        self._hops_a_round = HOPS_A_ROUND
        self._started = False

    def _start(self, channels: int) -> None:
        if not 2 <= channels <= MAX_CHANNELS:
            raise FlowError(
                f"takes 2 to {MAX_CHANNELS} microphones, not {channels}; if a chunk is (samples, "
                "channels), pass its transpose"
            )
        check_source_count(self._settings.sources, channels)
        sources = self._settings.sources or channels
        capacity = max(self._capacity, 2 * FRAMES_A_SOURCE * channels)
        points = self.framing.bins * channels * capacity
        require_memory(BYTES_A_POINT * points, "its memory of the sound")
        self._tracker = Tracker(self.framing, channels, sources, capacity)
        reference_mixing = at_reference(np.eye(channels), self._settings.reference)
        shared_out = np.tile(reference_mixing / sources, (self.framing.bins, sources, 1))
        self._filter = LiveFilter(self._taps(shared_out), self._block)
        self._waiting = np.empty((channels, 0))
        self._unframed = np.empty((channels, 0))
        self._no_output = np.empty((shared_out.shape[1], 0))
        self._reference = 0 if (asked := self._settings.reference) in (None, "all") else int(asked)
        self._masks = self._start_masks(channels, sources, len(reference_mixing))
        self.turns: LiveTurns = LiveTurns(self._rate, sources)
        self._first_peak = 0.0  # dividing by it keeps the squares of any signal in range
        self._started = True
        load_kernels()

    def _start_masks(self, channels: int, sources: int, width: int) -> Masking | None:
        shortest, longest = (round(seconds * self._rate) for seconds in MASKS_HOP_SECONDS)
        hop = min(self._ahead // HOPS_LATE, longest)
        is_audio = self._rate >= LOWEST_AUDIO_RATE
        if not (is_audio and hop >= shortest and sources > 1 and channels <= MASKS_CHANNELS):
            return None
        self._crossfade = Crossfade(self._rate, sources)
        return Masking(self._rate, hop, self._ahead, channels, sources, width)

    def push(self, samples: Array) -> Array:
        if not self._started:
            self._start(len(samples))
        return self._advance(samples)

    def flush(self) -> Array:
        owed = self._waiting.shape[1] + self._ahead - self._early
        latest = np.hstack([self._unframed, self._waiting])
        # Zeros after a signal with an offset would be a thump.
        offsets = latest.sum(axis=1, keepdims=True) / max(latest.shape[1], 1)
        rest = self._advance(offsets.repeat(self.latency, axis=1), owed)
        self.turns.close()
        return rest

    def _advance(self, samples: Array, most: int | None = None) -> Array:
        """The output, up to `most` samples, of the blocks that `samples` complete."""
        waiting, pieces = np.hstack([self._waiting, samples]), [self._no_output]
        while waiting.shape[1] >= self._block:
            block, waiting = np.split(waiting, [self._block], axis=1)
            out = self._separate(block)[:, self._early :][:, :most]
            self._early = max(self._early - self._block, 0)
            most = most and most - out.shape[1]
            width = len(out) // self._tracker.sources
            self.turns.hear(out[self._reference_row :: width] / (self._first_peak or 1))
            pieces.append(out)
        self._waiting = waiting.copy()
        return np.hstack(pieces)

    @property
    def _reference_row(self) -> int:
        """Which of a source's channels is at the reference microphone."""
        return self._reference if self._settings.reference == "all" else 0

    def _separate(self, block: Array) -> Array:
        with using_threads(1):
            out = self._limited(self._filter(block, self._learn(block)))
            self._first_peak = self._first_peak or float(np.abs(block).max())
            if self._masks:
                unit = self._first_peak or 1
                out = self._limited(self._with_masks(self._masks, block / unit, out / unit) * unit)
        return out

    def _limited(self, out: Array) -> Array:
        """Filters learned while a microphone was muted would blast when it comes back."""
        peak, ceiling = np.abs(out).max(), HEADROOM * self._filter.input_peak
        return out * (ceiling / peak) if peak > ceiling else out

    def _with_masks(self, masks: Masking, block: Array, linear: Array) -> Array:
        sources, learned = self._tracker.sources, self._tracker.demixing.shape[1]
        everywhere = self._settings.reference == "all"
        microphones = np.arange(len(block)) if everywhere else np.array([self._reference])
        reference = self._reference_row
        settled = self._crossfade.settled_on
        self._hops_a_round = IDLE_HOPS_A_ROUND if settled == "masks" else HOPS_A_ROUND
        masks.is_idle = settled == "linear"
        masked = masks(block, microphones, reference, learned or sources)
        both = linear.reshape(masked.shape), masked
        return self._crossfade(*both, reference, learned * self.has_learned).reshape(linear.shape)

    def _learn(self, block: Array) -> Array | None:
        """Hear a block, and return new taps if a round of learning was due."""
        tracker, size = self._tracker, self.framing.size
        self._unframed = np.hstack([self._unframed, block])
        if self._unframed.shape[1] < size:
            return None
        tracker.add_frame(self._unframed[:, :size])
        self._unframed = self._unframed[:, self.framing.hop :]
        if tracker.fresh < self._hops_a_round:
            return None
        if not tracker.learn(self._settings.iterations):
            return None
        self.has_learned = True
        reference = self._settings.reference
        if not isinstance(reference, int):
            self._reference = int(tracker.memory.live.argmax())
        reference_mixing = at_reference(tracker.mixing, reference or self._reference)
        taps = self._taps(image_matrix(reference_mixing) @ tracker.demixing)
        return np.pad(taps, ((0, len(self._no_output) - len(taps)), (0, 0), (0, 0)))

    def _taps(self, response: Array) -> Array:
        return causal_taps(response, self.framing.size, self._ahead)
