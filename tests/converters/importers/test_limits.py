import numpy as np
import pytest
from onnx_models import conversion, one_node

from picoinfer.converters.importers.limits import require_sane_sizes
from picoinfer.graph import Builder, GraphError, Tensor
from picoinfer.runtime import ConversionError


def test_a_huge_batch_is_refused_before_it_is_unrolled():
    model = one_node("MaxPool", (1_000_000, 2, 4, 4), kernel_shape=[3, 3])
    with pytest.raises(ConversionError, match=r"1,000,000 images.*damaged.*--shape"):
        conversion(model)


def test_a_tensor_of_2_gib_is_refused():
    image = Tensor("image", (1, 2**15, 2**14, 1), np.dtype(np.float32))
    with pytest.raises(GraphError, match=r"'image'.*2 GiB"):
        require_sane_sizes(Builder().graph([image], [image]))
