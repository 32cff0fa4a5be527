"""Fits the three logistic regressions of `find_talkers` anew, and compares them with its own.

    python benchmarks/counting.py                      # on scenes of its own, too few to fit to
    python benchmarks/counting.py --scenes FOLDER/*

A scene is a folder with `mix.wav` and `refs.wav`; whatever the references leave of the first
microphone is noise. Run this after a change to a feature, on talkers whom no benchmark scores.
Fewer wrong pairs need not give more right counts, since a wrong merge is never undone: try new
weights with stages.py or quality.py before you take them.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, combinations
from pathlib import Path

import numpy as np
import scenes
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from flowbss import Signal
from flowbss.blocks import Prepare
from flowbss.blocks.activity import candidates, independence
from flowbss.blocks.activity.find_talkers import NO_TURNS
from flowbss.blocks.activity.talker_mixture import TalkerMixture
from flowbss.blocks.activity.voice_band import VoiceBand, voice_spectra
from flowbss.numerics.assignment import best_pairs

SHIPPED = {
    "SAME_TALKER": candidates.SAME_TALKER,
    "IS_SOURCE": candidates.IS_SOURCE,
    "ALL_SOURCES": independence.ALL_SOURCES,
}
PARTLY = 0.2  # of its sound, from which the best class for a talker stands for that talker
NOISY = 0.35  # the share of noise from which any other class is noise, and not a talker's second
FOLDS = 5

Example = tuple[str, np.ndarray, bool]  # the regression, its features, and the right answer


def true_shares(scene: scenes.Scene) -> np.ndarray:
    """Each source's share of each point, and last the noise's: (bins, sources + 1, frames)."""
    sources = scene.references.data
    parts = [*sources, scene.mixture.data[0] - sources.sum(axis=0)]
    spectra = (voice_spectra(Signal(part[None], scene.mixture.rate)) for part in parts)
    power = np.hstack([np.abs(each * peak) ** 2 for each, _, _, peak in spectra]) + 1e-30
    return power / power.sum(axis=1, keepdims=True)


def class_examples(scene: scenes.Scene) -> Iterator[Example]:
    """The pairs of classes in each round of merging, and then each class that is left."""
    band, shares = VoiceBand(Prepare()(scene.mixture)), true_shares(scene)
    model = TalkerMixture(band, band.whitening())
    while True:
        found, masks = model.candidates(), model.mixture.masks[:, :-1]
        held = np.einsum("fkt,fnt->kn", masks, shares * band.audible[:, None], optimize=True)
        held /= held.sum(axis=1, keepdims=True)
        features, talkers = candidates.pair_features(found), held[:, :-1]
        best = [k for k, n in zip(*best_pairs(talkers), strict=True) if talkers[k, n] > PARTLY]
        for a, b in combinations(range(len(found)), 2):
            # Only two talkers' best classes must stay apart: a spare one does no harm anywhere.
            if (apart := a in best and b in best) or talkers[a].argmax() == talkers[b].argmax():
                yield "SAME_TALKER", features[a, b], not apart
        if not (pairs := candidates.pairs_to_merge(found, None)):
            break
        model.merge(pairs)
    for k, own in enumerate(candidates.source_features(found)):
        if k in best or held[k, -1] > NOISY:
            yield "IS_SOURCE", own, k in best


def separator_examples(scene: scenes.Scene) -> Iterator[Example]:
    """Where nobody takes turns: a separator's outputs for the right count, and for one more."""
    mixture, count = Prepare()(scene.mixture), scene.references.channels
    if scene.turns is None or scene.turns.overlap > NO_TURNS:
        for asked in range(max(count, 2), min(count + 1, mixture.channels) + 1):
            power = independence.separated(mixture, asked)
            yield "ALL_SOURCES", independence.features(power), asked == count


def compare(name: str, features: np.ndarray, answers: np.ndarray, scene_of: np.ndarray) -> None:
    print(f"{name}: {len(answers)} examples, of which {answers.sum()} are true")
    weights, bias = SHIPPED[name]
    wrong = (features @ weights + bias > 0) != answers
    print(f"  shipped {weights}, {bias}: {wrong.sum()} wrong")
    if min(len({*scene_of[answers]}), len({*scene_of[~answers]})) < FOLDS:
        print("  too few scenes hold both answers for a fit")
        return
    model = LogisticRegression(C=300, max_iter=2000, class_weight="balanced").fit(features, answers)

    def errors(kept: np.ndarray) -> int:
        unseen = cross_val_predict(model, kept, answers, groups=scene_of, cv=GroupKFold(FOLDS))
        return int(np.sum(unseen != answers))

    fitted = f"{model.coef_[0].round(1)}, {model.intercept_[0]:.1f}"
    print(f"  refitted {fitted}: {errors(features)} wrong in scenes that were held out")
    without = [errors(np.delete(features, n, axis=1)) for n in range(features.shape[1])]
    print(f"  without each feature in turn: {without} wrong")


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--scenes", type=Path, nargs="+")
    folders = parser.parse_args().scenes
    warnings.simplefilter("ignore")
    own, examples = chain(scenes.own(), scenes.own_conversations()), defaultdict(list)
    for number, scene in enumerate(map(scenes.at, folders) if folders else own):
        for name, features, answer in chain(class_examples(scene), separator_examples(scene)):
            examples[name].append((features, answer, number))
    for name, rows in examples.items():
        compare(name, *map(np.array, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
