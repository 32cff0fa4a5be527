"""Counting the talkers, and finding their turns, from where the sound comes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.activity.candidates import (
    Candidate,
    linked,
    same_talker_odds,
    source_odds,
    sources_among,
)
from flowbss.blocks.activity.independence import are_enough, odds_of_sources
from flowbss.blocks.activity.motion import Change
from flowbss.blocks.activity.paths import count_at_once
from flowbss.blocks.activity.talker_mixture import TalkerMixture
from flowbss.blocks.activity.voice_band import VoiceBand
from flowbss.blocks.frequency.masks.white_band import MOST_CHANNELS
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.threads import map_ahead
from flowbss.values.activity import Activity
from flowbss.values.segments import Segment
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal

AT_ONCE_SECONDS = 90  # the most that one model takes, as its cost grows with the square
PART_SECONDS = 60  # a longer signal is cut into parts of about this length
MARGIN_SECONDS = 0.1  # around each turn, for its faint ends
NO_TURNS = 0.6  # talkers take none if they overlap, or a lone one talks, for this share of the time
WALKERS_OVERLAP = 0.45  # less than elsewhere, as two who walk may share a place
SHORTEST_WALK = 4.5  # seconds; in less, chance passes for movement, and little is lost to it
FAINT, CLEAR = 0.5, 2.0  # prominences: hardly more than the noise's own, and well clear of it
NOISINESS = 7.0  # log odds against a second source, for each bel that the first is under CLEAR
SURE = 1.0  # log odds; nearer to even, the count is doubtful


class SegmentTalkers(NamedTuple):
    """What one segment holds. `walkers` counts the talkers if they walk and take no turns."""

    candidates: list[Candidate]
    change: Change
    walkers: int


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
            if self.sources not in (None, known.sources):
                named = counted(known.sources, "talker")
                raise FlowError(f"the turns name {named}, not {self.sources}: leave out --sources")
            return known
        if isinstance(whole := context.recall(), Activity):
            return whole.during(context.stretches, mixture.duration)
        if self.sources and mixture.rate < LOWEST_AUDIO_RATE:  # sensors take no turns
            return _all_along(self.sources, mixture.duration)
        if mixture.duration > AT_ONCE_SECONDS:
            return self._across(_parts(mixture), mixture, context)
        band = VoiceBand(mixture)
        found = self._in_segment(band, band.whitening(), self.sources)
        return self._talkers([found], mixture.duration, mixture, context)

    def survey(
        self,
        segments: Iterator[Segment],
        context: Context,
        /,
        mixture: Signal,
        known: Activity | None = None,
    ) -> Activity | None:
        needless = known or mixture.rate < LOWEST_AUDIO_RATE
        return None if needless else self._across(segments, mixture, context)

    def _across(self, segments: Iterable[Segment], sample: Signal, context: Context) -> Activity:
        """Find each segment's talkers, under the one whitening of a `sample` of them all."""
        whitening = VoiceBand(sample).whitening()

        def talkers_in(segment: Segment) -> tuple[SegmentTalkers, float]:
            signal, offset, start, stop = segment
            found, change, walkers = self._in_segment(VoiceBand(signal), whitening, None)
            found = [replace(each, turns=(each.turns + offset).clip(start, stop)) for each in found]
            return SegmentTalkers(found, change, walkers), stop

        found, stops = zip(*map_ahead(talkers_in, segments), strict=True)
        return self._talkers(list(found), stops[-1], sample, context)

    def _in_segment(self, band: VoiceBand, whitening: Array, wanted: int | None) -> SegmentTalkers:
        model = TalkerMixture(band, whitening, self.sources)
        found, change = model.settled(wanted), model.change()
        walkers = _walkers(band, whitening, sources_among(found), change)
        return SegmentTalkers(found, change, walkers)

    def _talkers(
        self, segments: list[SegmentTalkers], duration: float, sample: Signal, context: Context
    ) -> Activity:
        """The talkers of the whole recording. They move as they do in most of its segments."""
        if walkers := sorted(each.walkers for each in segments)[len(segments) // 2]:
            return replace(_all_along(self.sources or walkers, duration), motion="walking")
        candidates = [candidate for each in segments for candidate in each.candidates]
        candidates = linked(candidates, self.sources) if len(segments) > 1 else candidates
        talkers = sources_among(candidates, self.sources or 1)
        sways = np.mean([each.change.sways for each in segments]) > 0.5
        found = replace(_turns(talkers, duration), motion="swaying" if sways else "still")
        if self.sources:
            return _as_told(found, talkers, self.sources, context)
        prominence = max(talker.prominence for talker in talkers)
        found, odds = _second_opinion(found, sample, prominence)
        if prominence < FAINT:
            context.warn("nothing stands out from the noise, so the result is doubtful")
        elif np.abs([*source_odds(candidates), *_pair_odds(talkers), *odds]).min() < SURE:
            context.warn(f"the count of {found.sources} is doubtful: give --sources if you know it")
        return found


def _as_told(found: Activity, talkers: list[Candidate], wanted: int, context: Context) -> Activity:
    """At least as many as are `wanted`, with a warning if fewer seem to be there."""
    if (missing := wanted - found.sources) > 0:
        context.warn(f"found only {counted(found.sources, 'talker')}")
    elif not _take_no_turns(found) and max(_pair_odds(talkers), default=0) > 2 * SURE:
        context.warn(f"there seem to be fewer than {wanted} talkers, so one may be on two tracks")
    return replace(found, turns=[*found.turns, *[np.empty(0)] * missing])


def _second_opinion(
    found: Activity, sample: Signal, prominence: float
) -> tuple[Activity, list[float]]:
    """Where all talk at once, the count as a separator sees it, and each further one's odds.

    A spare output takes up the shifts of a talker who sways, so then it is asked only whether
    there is a second one.
    """
    odds: list[float] = []
    if not _take_no_turns(found):
        return found, odds
    if found.sources > sample.channels and are_enough(sample):
        return found.permute(range(sample.channels)), odds
    still = found.motion == "still"
    while found.sources < min(sample.channels, MOST_CHANNELS) and (still or found.sources == 1):
        noisiness = NOISINESS * max(CLEAR - prominence, 0) if found.sources == 1 else 0
        odds.append(odds_of_sources(sample, found.sources + 1, noisiness))
        if odds[-1] < 0:
            break
        found = replace(found, turns=[*found.turns, np.array([0, found.duration])])
    return found, odds


def _walkers(band: VoiceBand, whitening: Array, places: list[Candidate], change: Change) -> int:
    """How many talk at once if some of them walk, and otherwise 0."""
    turns = _turns(places, band.times[-1])
    # Seated talkers stay on their classes, while a walker passes from one to the next.
    passing = turns.overlap > NO_TURNS > turns.talk_times.min() / turns.duration
    moves = change.walks or (change.sways and passing)
    if not moves or turns.overlap < WALKERS_OVERLAP or turns.duration < SHORTEST_WALK:
        return 0
    count = max(count_at_once(band, whitening), 2 * (turns.overlap > NO_TURNS))
    return count if count > 1 and (change.walks or count < len(places)) else 0


def _pair_odds(talkers: list[Candidate]) -> Array:
    return np.asarray(same_talker_odds(talkers)[np.triu_indices(len(talkers), 1)])


def _all_along(count: int, duration: float) -> Activity:
    return Activity([np.array([0, duration])] * count, duration)


def _turns(talkers: list[Candidate], duration: float) -> Activity:
    exact = Activity([talker.turns for talker in talkers], duration)
    return exact.widened(MARGIN_SECONDS, MARGIN_SECONDS)


def _take_no_turns(talkers: Activity) -> bool:
    alone = talkers.sources == 1
    return bool((talkers.talk_times[0] / talkers.duration if alone else talkers.overlap) > NO_TURNS)


def _parts(signal: Signal) -> Iterator[Segment]:
    start = 0.0
    for part in np.array_split(signal.data, round(signal.duration / PART_SECONDS), axis=1):
        piece = signal.with_data(part)
        yield Segment(piece, start, start, start := start + piece.duration)
