"""A test double for an NPU: both halves of a back end, with the NumPy reference as the chip."""

import pickle

import numpy as np
from networks import Network

from picoinfer.converters.budget import Budget
from picoinfer.converters.conversion import compile_hybrid
from picoinfer.converters.npu import Accepted, Backend, Compiled, Costs, Refused
from picoinfer.converters.npu.offload import offload
from picoinfer.converters.npu.options import NpuOptions
from picoinfer.graph import Reference
from picoinfer.graph.ops.pooling import Pool
from picoinfer.graph.ops.window import Window
from picoinfer.platforms.targets import find_target
from picoinfer.runtime.library import ffi

FAST = Costs(1e-9, 1e15, 1e15, 1e15)


class DoubleCompiler(Backend):
    """Its blob is the pickled partition. `refuses` takes a node."""

    name = "double"
    device = "Double-1"

    def __init__(self, refuses=lambda node: False, costs=FAST, scratch=lambda graph, limit: 200):
        self.costs = costs
        self._refuses, self._scratch = refuses, scratch

    def survey(self, graph):
        return {
            node: Refused("the test says so") if self._refuses(node) else Accepted()
            for node in graph.nodes
        }

    def compile(self, partition, scratch_limit):
        return Compiled(pickle.dumps(partition), 7, self._scratch(partition, scratch_limit))


def split_network(rng):
    """Convolutions, a pool that `refuses_pools` refuses, and convolutions again."""
    net = Network(rng, size=(12, 10, 4))
    pooled = net.pool(net.bottleneck(net.input, 1))
    return net.builder.graph([net.input], [net.conv(net.conv(pooled, 8, Window()), 8, Window())])


def refuses_pools(node):
    return isinstance(node.op, Pool)


def hybrid(graph, backend=None, target="cpu", policy="max", budget=None, **options):
    """A graph's `Hybrid`. No pass runs."""
    asked = NpuOptions(backend or DoubleCompiler(), policy, **options)
    return offload(graph, find_target(target), budget or Budget(), asked)


def converted(graph, *arguments, **keywords):
    return compile_hybrid(hybrid(graph, *arguments, **keywords))


class DoubleDriver:
    """A `pinf_npu_backend` at `pointer`. `fails` holds (function, partition) pairs.

    Like a real NPU it is asynchronous: `start` spoils the outputs and the scratch, and `wait`
    reads the inputs, so a plan that lets the CPU touch either goes wrong.
    """

    def __init__(self, fails=(), name=b"double"):
        self.fails = set(fails)
        self.log = []
        self._graphs = {}
        self._reason = ffi.new("char[]", b"the test broke it")
        self._kept = [ffi.new("char[]", name)]
        self.pointer = ffi.new("pinf_npu_backend *", {"name": self._kept[0]})
        for member in ("available", "init", "start", "wait", "clean", "invalidate", "free"):
            kind = ffi.typeof(getattr(self.pointer, member))
            self._kept.append(ffi.callback(kind, getattr(self, f"_{member}")))
            setattr(self.pointer, member, self._kept[-1])

    def calls(self, *functions):
        return [entry for entry in self.log if entry[0] in functions]

    def _answer(self, function, partition):
        self.log.append((function, partition.index))
        return self._reason if self.log[-1] in self.fails else ffi.NULL

    def _available(self, _, partition):
        assert (ffi.string(partition.device), partition.version) == (b"Double-1", 7)
        return self._answer("available", partition)

    def _init(self, _, job, session):
        partition = job.partition
        assert int(ffi.cast("uintptr_t", partition.blob)) % 16 == 0
        session[0] = ffi.cast("void *", partition.index + 1)
        self._graphs[session[0]] = pickle.loads(ffi.buffer(partition.blob, partition.blob_bytes))
        return self._answer("init", partition)

    def _start(self, _, session, job):
        for region in (*self._tensors(job)[1], job.scratch):
            _bytes(region)[:] = 0x5A
        return self._answer("start", job.partition)

    def _wait(self, _, session, job):
        graph, (inputs, outputs) = self._graphs[session], self._tensors(job)
        intact = all((_bytes(region) == 0x5A).all() for region in (*outputs, job.scratch))
        if failure := self._answer("wait", job.partition):
            return failure
        arrays = [
            _bytes(region).view(tensor.dtype).reshape(tensor.shape)
            for region, tensor in zip(inputs, graph.inputs, strict=True)
        ]
        for region, result in zip(outputs, Reference(graph).run(*arrays), strict=True):
            _bytes(region)[:] = np.frombuffer(result.tobytes(), np.uint8)
        return ffi.NULL if intact else self._reason

    def _clean(self, _, data, size):
        self.log.append(("clean", size))

    def _invalidate(self, _, data, size):
        self.log.append(("invalidate", size))

    def _free(self, _, session):
        self.log.append(("free", int(ffi.cast("uintptr_t", session)) - 1))

    @staticmethod
    def _tensors(job):
        inputs, outputs = job.partition.input_count, job.partition.output_count
        regions = [job.tensors[index] for index in range(inputs + outputs)]
        return regions[:inputs], regions[inputs:]


def _bytes(region):
    return np.frombuffer(ffi.buffer(region.data, region.bytes), np.uint8)
