"""All cases. case.py describes their kinds."""

from case import Case

from cases import layer_cases, model_cases, training_cases

CASES: list[Case] = [*model_cases.CASES, *layer_cases.CASES, *training_cases.CASES]
