"""Kinds of error, their examples, and what a code is confused with."""

import numpy as np

from icdlab.evaluation.errors import ErrorAnalysis, decisions
from icdlab.evaluation.scores import Scores


def analyse(gold, codes, matrix):
    decided = decisions(gold, Scores(codes, np.array(matrix, float)), 0.5)
    return ErrorAnalysis(decided, 0.5, lambda code: code[:3], codes)


def row_of(analysis, code):
    return next(row for row in analysis.by_code if row.code == code)


def test_each_kind_in_a_case_worked_by_hand():
    gold = [["E11.9"], ["E11.9", "E11.65"], ["I10", "R05"], [], ["E11.8"]]
    matrix = [[0.2, 0.9, 0], [0.1, 0.8, 0.6], [0, 0, 0.3], [0, 0, 0.95], [0.7, 0, 0]]
    analysis = analyse(gold, ["E11.9", "E11.65", "I10"], matrix)
    assert [(own.note, own.code, own.kind, own.instead) for own in analysis.mistakes] == [
        (0, "E11.65", "wrong leaf", ("E11.9",)),
        (0, "E11.9", "wrong leaf", ("E11.65",)),
        (1, "I10", "false alarm", ()),
        (1, "E11.9", "plain miss", ()),  # its sibling is right, and the false alarm has nothing to do with it
        (2, "I10", "narrow miss", ()),
        (2, "R05", "not a label", ()),
        (3, "I10", "confident false alarm", ()),
        (4, "E11.9", "wrong leaf", ("E11.8",)),
        (4, "E11.8", "wrong leaf", ("E11.9",)),
    ]
    row = row_of(analysis, "E11.9")
    assert (row.hits, row.misses, row.false_alarms, row.confused_with) == (0, 2, 1, [("E11.65", 1)])
    assert row.kinds == {"wrong leaf": 2, "plain miss": 1}


def test_examples_are_of_every_kind_and_not_the_narrowest():
    probabilities = [*np.linspace(0.3, 0.49, 6), *np.linspace(0, 0.2, 40)]
    row = row_of(analyse([["R50"]] * 46, ["R50"], np.array(probabilities)[:, None]), "R50")
    assert list(row.kinds.items()) == [("plain miss", 40), ("narrow miss", 6)]
    assert [own.kind for own in row.examples] == ["plain miss"] * 5 + ["narrow miss"] * 5
    assert min(own.probability for own in row.examples) < 0.1


def test_only_a_code_that_takes_anothers_place_is_confused_with_it():
    random = np.random.default_rng(0)
    fever, asthma, cough = random.random((3, 600)) < 0.2
    found = random.random((3, 600)) < 0.5
    gold = [
        ["R50"] * int(a) + ["J45"] * int(b) + ["R05"] * int(c) for a, b, c in zip(fever, asthma, cough, strict=True)
    ]
    assigned = {
        "R50": fever & found[0],
        "R52": random.random(600) < 0.6,  # a common false alarm, which has nothing to do with fever
        "J45": asthma & found[1],
        "J44": asthma & ~found[1],  # in asthma's place
        "R05": cough & found[2],
        "R06": cough,  # it goes with a cough, whether or not that is found
    }
    analysis = analyse(gold, list(assigned), 0.8 * np.column_stack(list(assigned.values())))
    confused = {row.code: row.confused_with for row in analysis.by_code if row.confused_with}
    assert confused == {"J45": [("J44", (asthma & ~found[1]).sum())]}
