"""Held-out accuracy with default settings, beside scikit-learn's MLP on the same splits."""

from benchmarks.common import row, table
from tests.data.test_sets import FASHION, accuracy_beside_scikit_learn
from tests.support import runs

table("Held-out accuracy after 3,000 steps", "data", "seeds", "acttui", "scikit-learn")
for name in ("penguins", "iris", "wine", "breast_cancer", "digits"):
    seeds = 5 if name == "digits" else 30
    row(name, seeds, *(f"{it:.1%}" for it in accuracy_beside_scikit_learn(name, seeds)))
if FASHION.is_dir():
    result = runs.result(
        source=str(FASHION), hidden=[256, 256], lr=0.001, batch_size=128, steps=4688
    )
    row("Fashion-MNIST: 256,256, ten epochs of Adam at 0.001", 1, f"{result.test_accuracy:.1%}", "")
