import numpy as np

from headstart.data.kinds import Classification
from headstart.models.training.merging import merged
from headstart.models.training.trained import TrainedModel


def model(value, *classes):
    tensors = {"adapter": np.full(2, value), "head.bias": np.full(len(classes), value)}
    return TrainedModel(None, None, Classification(classes), tensors, np.zeros(0), str(value))


def test_all_adapters_are_averaged_and_only_the_heads_of_the_same_classes():
    models = [model(6.0, "a", "b", "c"), model(1.0, "no", "yes"), model(2.0, "no", "yes")]
    found = merged(models, Classification(("no", "yes")))
    assert found.tensors["adapter"].tolist() == [3, 3]
    assert found.tensors["head.bias"].tolist() == [1.5, 1.5]
    assert found.kind.classes == ("no", "yes")


def test_heads_with_the_classes_in_another_order_are_not_mixed():
    found = merged(
        [model(1.0, "no", "yes"), model(3.0, "Yes", "no")], Classification(("no", "yes"))
    )
    assert found.tensors["head.bias"].tolist() == [1, 1]
