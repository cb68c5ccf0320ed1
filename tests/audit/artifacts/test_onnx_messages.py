"""The gate reads a file's values as the onnx package does, without importing it."""

import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from audit.artifacts.onnx.messages import TENSORS, attribute_value, tensor_value
from audit.errors import Unreadable, Unsupported
from tests.campaign.kinds import planted


@pytest.mark.parametrize("kind", TENSORS)
@pytest.mark.parametrize("shape", [(), (2,), (2, 1)])
def test_a_tensor_is_read_as_onnx_reads_it(kind, shape):
    values = {"STRING": ["ø", "b"], "BOOL": [True, False], "UINT8": [200, 1]}.get(kind, [-3, 7])
    listed = helper.make_tensor("t", getattr(TensorProto, kind), shape, values if shape else values[:1])
    for tensor in (listed, numpy_helper.from_array(numpy_helper.to_array(listed))):
        found, wanted = tensor_value(tensor), numpy_helper.to_array(tensor)
        assert (found.dtype, found.shape, found.tolist()) == (wanted.dtype, wanted.shape, wanted.tolist())


@pytest.mark.parametrize("value", [3, 0.5, "ø", [1, 2], [0.5, 2.0], ["a", "ø"]])
def test_an_attribute_keeps_its_value(value):
    assert attribute_value(helper.make_attribute("a", value)) == value


def test_what_it_cannot_read_is_refused():
    with pytest.raises(Unsupported, match="FLOAT16"):
        tensor_value(numpy_helper.from_array(np.ones(2, np.float16)))
    with pytest.raises(Unsupported, match="graph"):
        attribute_value(helper.make_attribute("a", helper.make_graph([], "g", [], [])))
    with pytest.raises(Unreadable, match="damaged"):
        tensor_value(TensorProto(data_type=TensorProto.FLOAT, dims=[3], raw_data=bytes(8)))


@pytest.mark.parametrize("before", ["", "import onnx"])
def test_the_callers_own_onnx_still_works(before):
    program = f"""{before}
import sys, audit
assert audit.check(sys.argv[1], boosters=sys.argv[2], select="parity.equivalence")
assert ("onnx" in sys.modules) == {bool(before)}
import onnx
assert isinstance(onnx.load(sys.argv[1]).graph, onnx.GraphProto)
"""
    with planted("ONNX from colorpoly") as site:
        assert subprocess.run([sys.executable, "-c", program, site.subject, site.booster]).returncode == 0
