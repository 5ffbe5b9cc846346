from pathlib import Path

import pytest

from tests.telemetry.redaction.scoring import REDACTOR, SAMPLES, Run, read_cases, score

TARGETS = {"written": 0.95, "spoken": 0.92, "dialogues": 0.90}
MOST_DAMAGE = 0.03
SETS = sorted([*SAMPLES.glob("pii/*.jsonl"), *SAMPLES.glob("pii/*.txt")])
PUBLIC = Path(__file__).parents[4] / "shared/samples/pii/public.jsonl"


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.name)
def test_labelled_values_go_and_the_rest_stays(path):
    result = score(path)

    assert result.recall >= TARGETS[path.stem.rpartition("-")[2]], result.missed
    assert result.damage <= MOST_DAMAGE, result.damaged


@pytest.mark.skipif(not PUBLIC.exists(), reason="Its licence keeps the public sample out of the repository.")
def test_independently_labelled_values_go():
    result = score(PUBLIC, unscored=("name", "address"))

    assert result.recall >= 0.95, result.missed
    assert result.damage <= MOST_DAMAGE, result.damaged


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.name)
def test_redacting_stored_text_again_changes_nothing(path):
    stored = [text for lines, _, _ in read_cases(path) for text in Run().say(*lines)]

    assert [REDACTOR.text(text) for text in stored] == stored
