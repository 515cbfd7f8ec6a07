"""What dev decides about a coder: how its two voters are weighed, and the thresholds."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from confliflow.evaluation.metrics import best_thresholds
from confliflow.finetuning.lessons import Lesson
from confliflow.finetuning.linear import fit_linear, svm
from confliflow.modeling.coder import Coder, Design, Votes
from confliflow.modeling.int8 import quantize
from confliflow.modeling.lexicon import Lexicon, Terms, known_share
from confliflow.modeling.windows import Text

# Where the mix starts. A small dev set moves it little.
USUAL_MIX = (0.6, 1.5, 0.5)


def learn_lexicon(
    design: Design, texts: Sequence[Text], targets: np.ndarray, dev: Sequence[Text]
) -> Lexicon:
    whole = [text.whole for text in texts]
    terms = Terms.learn(whole)
    familiar = np.quantile(known_share(terms(design.units(dev))), [0.1])
    # In long articles, too many words tell the labels apart by chance.
    weights = fit_linear(svm(), terms(whole), targets, stress_telling=not design.whole_texts)
    return Lexicon(terms, *weights, familiar)


def tune(coder: Coder, texts: Sequence[Text], lessons: Sequence[Lesson]) -> float:
    """Set each head's mix and thresholds, and return the mean F1 that they give."""
    with quantize(coder.encoder, coder.windows):  # as `predict` will run it
        all_votes = coder.votes(texts)
    f1s = []
    for head, votes, lesson in zip(coder.heads, all_votes, lessons, strict=True):
        if coder.lexicon:
            head.mix.copy_(_likeliest_mix(votes, lesson))
        thresholds, f1 = best_thresholds(head.component, lesson.targets, head.scores(votes))
        head.thresholds.copy_(torch.tensor(thresholds, dtype=torch.float64))
        f1s.append(f1)
    return float(np.mean(f1s))


def _likeliest_mix(votes: Votes, lesson: Lesson) -> Tensor:
    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        mix = torch.tensor(values, dtype=torch.float32, requires_grad=True)
        loss = lesson.loss(votes.logits(mix), slice(None), "cross-entropy")
        loss = loss + (mix - torch.tensor(USUAL_MIX)).square().sum()
        return loss.item(), torch.autograd.grad(loss, mix)[0].double().numpy()

    bounds = [(0, None), (0, None), (None, None)]
    return torch.tensor(minimize(cost, USUAL_MIX, jac=True, bounds=bounds, tol=1e-5).x)
