"""What the labels decide besides weights: the lead's say, the voters' mix and the thresholds."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.linear_model import RidgeCV
from torch import Tensor

from confliflow.articles import sample_rows
from confliflow.evaluation.metrics import best_thresholds
from confliflow.finetuning.lessons import Lesson
from confliflow.finetuning.linear import fit_linear, svm
from confliflow.labels import Labels
from confliflow.modeling.coder import Coder, Design, Votes
from confliflow.modeling.int8 import quantize
from confliflow.modeling.lead import STRENGTHS
from confliflow.modeling.lexicon import Lexicon, Terms, known_share
from confliflow.modeling.windows import Text
from confliflow.tables import texts_of

# Where the mix starts, and how firmly each part is held there. The fewer the labels, the smaller
# the lexicon's margins, so its weight has to be free.
USUAL_MIX, FIRMNESS = (0.8, 3.0, 0.0), (1.0, 0.05, 1.0)
LEAD_ROWS = 500  # enough to choose by, and the cost grows with the cube


def learn_lead(gold: Labels) -> float:
    """The strength under which a linear model best predicts each row from all the others."""
    rows = sample_rows(gold.table, LEAD_ROWS)
    texts, targets = texts_of(rows), np.hstack([c.targets(rows) for c in gold.components])
    terms, targets = Terms.learn(texts), np.ma.masked_invalid(targets).anom(0).filled(0)
    ridge = RidgeCV((0.1, 0.3, 1.0))
    return max(STRENGTHS, key=lambda lead: ridge.fit(terms(texts, lead), targets).best_score_)


def learn_lexicon(
    design: Design, texts: Sequence[Text], targets: np.ndarray, dev: Sequence[Text]
) -> Lexicon:
    whole = [text.whole for text in texts]
    terms = Terms.learn(whole)
    seen, unseen = terms(whole, design.lead), terms(design.units(dev), design.lead)
    # In long articles, too many words tell the labels apart by chance.
    weights, _ = fit_linear(svm(), seen, targets, stress_telling=not design.whole_texts)
    # Centred, the margins add only evidence. How common each label is, the encoder knows.
    bias = -(unseen @ weights).mean(0).astype(np.float32)
    return Lexicon(terms, weights, bias, np.quantile(known_share(unseen), [0.1]))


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
        loss = loss + (mix - torch.tensor(USUAL_MIX)).square() @ torch.tensor(FIRMNESS)
        return loss.item(), torch.autograd.grad(loss, mix)[0].double().numpy()

    bounds = [(0, None), (0, None), (None, None)]
    return torch.tensor(minimize(cost, USUAL_MIX, jac=True, bounds=bounds, tol=1e-5).x)
