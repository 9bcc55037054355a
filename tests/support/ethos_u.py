"""Converting for an Ethos-U while recording what Vela was given, and what it gave."""

import struct
from dataclasses import dataclass
from unittest import mock

import numpy as np
from networks import Network

from picoinfer.converters import convert
from picoinfer.converters.npu import ethos_u
from picoinfer.converters.npu.ethos_u.translation import translate
from picoinfer.converters.npu.ethos_u.vela import RawOutput
from picoinfer.graph import Graph
from picoinfer.graph.ops.resize import Coordinates, Resize
from picoinfer.graph.ops.window import Slide, Window


@dataclass(frozen=True)
class Handover:
    partition: Graph
    tflite: bytes
    raw: RawOutput


def convert_and_record(path, npu="ethos-u55-128", **options):
    """The file's bytes, and a `Handover` for each of its partitions, in order."""
    real_compile, real_raw = ethos_u.EthosU.compile, ethos_u.compile_raw
    runs, by_blob = [], {}

    def compile_raw(model, *settings):
        runs.append((model, real_raw(model, *settings)))
        return runs[-1][1]

    def compile_partition(backend, partition, limit):
        compiled = real_compile(backend, partition, limit)
        model, raw = next(run for run in reversed(runs) if run[1].commands in compiled.blob)
        by_blob[compiled.blob] = Handover(partition, model, raw)
        return compiled

    with (
        mock.patch.object(ethos_u, "compile_raw", compile_raw),
        mock.patch.object(ethos_u.EthosU, "compile", compile_partition),
    ):
        data = convert(path, target="cortex-m55", npu=npu, npu_policy="max", **options).data
    return data, [by_blob[blob] for blob in sorted(filter(data.count, by_blob), key=data.index)]


def split_model():
    """A .tflite with a threefold resize in the middle, which Vela refuses. A branch bypasses it."""
    net = Network(np.random.default_rng(0), size=(12, 12, 3))
    stem = net.conv(net.input, 16, Window(Slide(3), Slide(3)))
    small = net.conv(stem, 8, Window(Slide(2, 2), Slide(2, 2)))
    tripled = net.builder.add(
        Resize((15, 15), coordinates=Coordinates.ASYMMETRIC, tflite=True), small
    )
    result = net.add(net.conv(tripled, 16, Window(Slide(6), Slide(6))), stem)
    return translate(net.builder.nodes, [net.input], [result]).content


def replay_record(raw, inputs, outputs):
    """One run, as tests/csrc/ethos_u/driver_double.c reads it."""
    record = b""
    for places, arrays in ((raw.inputs, inputs), (raw.outputs, outputs)):
        record += struct.pack("<I", len(arrays))
        for place, array in zip(places, arrays, strict=True):
            record += struct.pack("<2I", place.offset, array.nbytes) + array.tobytes()
    return record
