"""Generated and shipped sets, array files, the split, and accuracy beside scikit-learn."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets
from sklearn.preprocessing import StandardScaler

from acttui import InputError
from acttui.data.generated import GENERATED
from tests.support import runs
from tests.support.beside_scikit_learn import mean_scores
from tests.support.sampling import one_in

FASHION = Path("/usr/share/datasets/fashion-mnist")


@pytest.mark.parametrize("name", GENERATED)
def test_the_default_network_learns_every_generated_set(name):
    result = runs.result(source=name, steps=5000 if name == "sine" else 2000)
    assert (result.train_accuracy or result.train_r2) > 0.85


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("sine", lambda x: 2 * np.sin(2 * x[:, 0])),
        ("abs", lambda x: np.abs(x[:, 0])),
        ("plane", lambda x: x.sum(1)),
        ("xor", lambda x: x[:, 0] * x[:, 1] < 0),
        ("xor4", lambda x: x[:, 0] != x[:, 1]),
    ],
)
def test_generated_targets(name, formula):
    train = runs.dataset(source=name, standardize=False, dtype="float64").train
    np.testing.assert_allclose(train.targets[:, 0], formula(train.x[:, :-1]))


def test_extra_features_let_a_linear_model_solve_xor():
    assert (
        runs.result(source="xor", hidden=[], features=["product"], lr=0.1, steps=300).test_accuracy
        == 1
    )


def test_digits_are_the_published_ones():
    ours, theirs = (
        runs.dataset(source="digits", standardize=False, test_fraction=0).train,
        datasets.load_digits(),
    )
    rows = np.column_stack([ours.x[:, :-1], ours.targets.argmax(1)])
    assert sorted(rows.tolist()) == sorted(np.column_stack([theirs.data, theirs.target]).tolist())


def test_the_split_keeps_classes_in_proportion_and_never_takes_a_class_whole():
    y = np.repeat([0, 1, 2, 3], [900, 90, 9, 1])
    np.savez("d.npz", x=np.arange(1000.0), y=y)
    found = runs.dataset(source="d.npz", standardize=False, keep="last")
    assert found.test.targets.sum(0).tolist() == [180, 18, 2, 0]
    assert sorted([*found.train.x[:, 0], *found.test.x[:, 0]]) == list(range(1000))


def test_standardizing_matches_scikit_learn():
    x = np.random.default_rng(0).normal([1e6, 0.01, 3], [1, 1e-3, 0], (50, 3))
    np.savez("d.npz", x=x, y=np.arange(50) % 2)
    raw, scaled = (
        runs.dataset(source="d.npz", standardize=it, dtype="float64") for it in (False, True)
    )
    expected = StandardScaler().fit(raw.train.x[:, :-1]).transform(raw.test.x[:, :-1])
    np.testing.assert_allclose(scaled.test.x[:, :-1], expected, atol=1e-7)


@pytest.mark.parametrize(
    ("arrays", "said"),
    [
        ({"x": np.ones((4, 2))}, "needs arrays named x and y"),
        ({"x": np.ones((4, 2)), "y": np.arange(3)}, "for each of x's 4 rows"),
        ({"x": np.array([[1.0], [np.nan]]), "y": np.arange(2)}, r"x\[1\] holds NaN"),
        ({"x": np.array([{}, {}]), "y": np.arange(2)}, "plain arrays"),
        ({"x": np.array([1e300, -1e300, 0]), "y": np.arange(3)}, "too large"),
    ],
)
def test_bad_npz(arrays, said):
    np.savez("d.npz", **arrays)
    with pytest.raises(InputError, match=said):
        runs.dataset(source="d.npz")


def write_idx(path, array):
    contents = (
        bytes([0, 0, 8, array.ndim])
        + np.array(array.shape, ">u4").tobytes()
        + array.astype("u1").tobytes()
    )
    path.write_bytes(gzip.compress(contents) if path.suffix == ".gz" else contents)


def test_an_idx_folder_keeps_its_own_test_rows(tmp_path):
    images = np.arange(10 * 6).reshape(10, 2, 3)
    for part, rows in (("train", slice(7)), ("t10k", slice(7, None))):
        write_idx(tmp_path / f"{part}-images-idx3-ubyte.gz", images[rows])
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte", np.arange(10)[rows] % 3)
    found = runs.dataset(source=str(tmp_path), standardize=False)
    assert sorted(found.test.x[:, :-1].tolist()) == images[7:].reshape(3, 6).tolist()
    assert (found.preprocessing.image, found.summary.classes) == ((2, 3), ("0", "1", "2"))
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(b"\0\0\x08\x01\0\0\0\x07\x01")
    with pytest.raises(InputError, match=r"train-labels-idx1-ubyte: .*cut short"):
        runs.dataset(source=str(tmp_path))


def test_a_folder_of_several_sets_asks_which(tmp_path):
    for name, classes in (("emnist-digits", 2), ("emnist-letters", 3)):
        write_idx(tmp_path / f"{name}-train-images-idx3-ubyte", np.arange(36).reshape(9, 2, 2))
        write_idx(tmp_path / f"{name}-train-labels-idx1-ubyte", np.arange(9) % classes)
    with pytest.raises(InputError, match=r"2 sets \(emnist-digits, emnist-letters\)"):
        runs.dataset(source=str(tmp_path))
    chosen = runs.dataset(source="emnist-letters-train-images-idx3-ubyte")
    assert len(chosen.summary.classes) == 3


def test_a_set_beside_its_packed_twin(tmp_path):
    for name in ("train-images.idx3-ubyte", "train-images-idx3-ubyte.gz"):
        write_idx(tmp_path / name, np.arange(36).reshape(9, 2, 2))
    write_idx(tmp_path / "train-labels.idx1-ubyte", np.arange(9) % 3)
    assert runs.dataset(source=str(tmp_path), test_fraction=0).summary.train_rows == 9


@pytest.mark.parametrize("shape", [(4, 3, 1), (1, 4, 3)])
def test_an_npz_with_a_channel_and_its_own_test_rows(shape):
    images, y = np.random.default_rng(0).integers(256, size=(30, 4, 3)), np.arange(30) % 2
    np.savez("plain.npz", x=images[:23], y=y[:23])
    x = images.reshape(-1, *shape)
    np.savez("d.npz", x=x[:23], y=y[:23], x_test=x[23:], y_test=y[23:])
    found = runs.dataset(source="d.npz", keep="last")
    assert (found.preprocessing.image, len(found.test)) == ((4, 3), 7)
    assert found.preprocessing.scale == pytest.approx([images[:23].std()] * 12)


@pytest.mark.parametrize("name", one_in(4, ["iris", "wine", "breast_cancer", "diabetes"]))
def test_defaults_come_within_three_points_of_scikit_learn(name):
    # One of wine's 35 test rows is worth three points, so it takes many splits.
    getattr(datasets, f"load_{name}")(as_frame=True).frame.to_csv("t.csv", index=False)
    ours, theirs = mean_scores("t.csv", range(15))
    assert ours >= theirs - 0.03


@pytest.mark.slow
def test_fashion_mnist(needs):
    needs(FASHION.is_dir(), "Debian's dataset-fashion-mnist")
    result = runs.result(
        source=str(FASHION), hidden=[256, 256], lr=0.001, batch_size=128, steps=4688
    )
    assert (result.data.train_rows, result.data.test_rows) == (60_000, 10_000)
    assert result.test_accuracy >= 0.87
