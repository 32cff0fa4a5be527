"""Counting the talkers, and finding their turns, from where the sound comes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.activity.candidates import Candidate, linked, same_talker_odds, source_odds
from flowbss.blocks.activity.census import Census
from flowbss.blocks.activity.independence import odds_of_sources
from flowbss.blocks.activity.voice_band import MOST_CHANNELS, VoiceBand
from flowbss.errors import FlowError, counted
from flowbss.values.activity import Activity
from flowbss.values.segments import Segment
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal

AT_ONCE_SECONDS = 90  # the most that one census takes, as its cost grows with the square
MARGIN_SECONDS = 0.1  # around each turn, for its faint ends
NO_TURNS = 0.6  # talkers take none if they overlap, or each talk, for this share of the time
SURE = 1.0  # log odds; nearer to even, the count is doubtful


class FindTalkers(Block):
    """Count the talkers in a room, and find when each speaks. The loudest comes first.

    It tells them apart by where they sound from and by their pitch, so there may be more than
    microphones. Music counts as a talker, and steady noise or far babble does not. The turns are
    generous, to guide `clustering`; `detect_activity` finds exact ones in the separated sources.
    Put it after `prepare`.
    """

    sources: int | None = Field(
        None,
        ge=1,
        le=64,
        description="How many it is to find; null counts them. It gives more only if they are "
        "plainly there.",
    )

    def run(self, mixture: Signal, context: Context, known: Activity | None = None) -> Activity:
        """Turns that are `known` are passed on in place of its own."""
        if known is not None:
            return known
        if isinstance(whole := context.recall(), Activity):
            return whole.during(context.stretches, mixture.duration)
        if mixture.duration > AT_ONCE_SECONDS:
            return self._across(_minutes(mixture), mixture, context)
        band = _voice_band(mixture)
        found = Census(band, band.whitening(), self._fewest).settled(self.sources)
        return self._talkers(found, mixture.duration, mixture, context)

    def survey(
        self,
        segments: Iterator[Segment],
        context: Context,
        /,
        mixture: Signal,
        known: Activity | None = None,
    ) -> Activity | None:
        return None if known else self._across(segments, mixture, context)

    @property
    def _fewest(self) -> int:
        return (self.sources or 0) + 2

    def _across(self, segments: Iterable[Segment], sample: Signal, context: Context) -> Activity:
        """Take a census of each segment, under the one whitening of a `sample` of them all."""
        whitening, found, end = _voice_band(sample).whitening(), list[Candidate](), 0.0
        for signal, offset, start, end in segments:
            for each in Census(VoiceBand(signal), whitening, self._fewest).settled():
                found.append(replace(each, turns=(each.turns + offset).clip(start, end)))
        return self._talkers(linked(found, self.sources), end, sample, context)

    def _talkers(
        self, candidates: list[Candidate], duration: float, sample: Signal, context: Context
    ) -> Activity:
        """Those of the candidates that are no noise, and any that only a separator can tell."""
        odds = source_odds(candidates)
        count = max(int(np.sum(odds > 0)), self.sources or 1)
        talkers = [candidates[n] for n in np.argsort(-odds, kind="stable")[:count]]
        talkers.sort(key=lambda talker: -talker.energy)
        found = Activity([talker.turns for talker in talkers], duration).widened(
            *[MARGIN_SECONDS] * 2
        )
        if self.sources:
            if (missing := self.sources - found.sources) > 0:
                context.warn(f"found only {counted(found.sources, 'talker')}")
            return replace(found, turns=[*found.turns, *[np.empty(0)] * missing])
        margins = [*odds, *same_talker_odds(talkers)[np.triu_indices(len(talkers), 1)]]
        if max(found.overlap, found.talk_times.min() / duration) > NO_TURNS:
            while found.sources < min(sample.channels, MOST_CHANNELS):
                margins.append(odds_of_sources(sample, found.sources + 1))
                if margins[-1] < 0:
                    break
                found = replace(found, turns=[*found.turns, np.array([0, duration])])
        if odds.max() < 0:
            context.warn("nothing stands out from the noise, so the result is doubtful")
        elif np.abs(margins).min() < SURE:
            context.warn(f"the count of {found.sources} is doubtful: give --sources if you know it")
        return found


def _voice_band(mixture: Signal) -> VoiceBand:
    if mixture.rate < LOWEST_AUDIO_RATE or mixture.channels < 2:
        raise FlowError(f"takes two microphones or more, at {LOWEST_AUDIO_RATE} Hz or more")
    return VoiceBand(mixture)


def _minutes(signal: Signal) -> Iterator[Segment]:
    start = 0.0
    for part in np.array_split(signal.data, round(signal.duration / 60), axis=1):
        piece = signal.with_data(part)
        yield Segment(piece, start, start, start := start + piece.duration)
