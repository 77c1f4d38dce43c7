"""The cINN's studies, at a tiny size: they must tell a right network from a wrong one."""

import threading

import pytest

from engine.core.errors import Cancelled
from engine.neural.cinn.network import CinnEnsemble, load_network
from engine.validation.cinn import accuracy, paper
from engine.validation.cinn.bench import ContourBench, Sizes
from engine.validation.suite import Tally

TINY = Sizes(eos_a_prior=4000, shapes=7, contours=500, refereed=5, campaigns=0, twin_steps=0)


class Overconfident(CinnEnsemble):
    def draws(self, *arguments):
        raw = super().draws(*arguments)
        return (raw + raw.mean(axis=(1, 2), keepdims=True)) / 2


def test_the_studies_expose_an_overconfident_network():
    right = ContourBench(load_network(), TINY, Tally(TINY.work))
    wrong = ContourBench(Overconfident(right.network.model), TINY, right.tally)
    vars(wrong)["cases"] = right.cases
    assert accuracy.coverage_study(right).scores["worst_points"] < 5
    assert accuracy.coverage_study(wrong).scores["worst_points"] > 20
    assert accuracy.agreement_study(right).scores["jaccard"] > 0.8
    assert accuracy.agreement_study(wrong).scores["jaccard"] < 0.4


def test_a_study_can_be_cancelled():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        paper.synthetic_study(ContourBench(load_network(), TINY, Tally(1, cancel=cancel)))
