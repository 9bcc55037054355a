"""Train the model that `picoinfer demo` runs, quantize it to int8 and write it as TFLite.

Needs PyTorch and the four Fashion-MNIST files (Debian: dataset-fashion-mnist):

    python samples/train_demo.py --data /usr/share/datasets/fashion-mnist --output cli/demo_data
"""

import argparse
import gzip
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator, Subgraph, write_tflite
from picoinfer.graph import Quantization, Tensor
from picoinfer.runtime import Model

INT8 = np.dtype(np.int8)
SEED = 0
EPOCHS = 6
BATCH = 128
CALIBRATION_PICTURES = 1000
LABELS = (
    "T-shirt",
    "trouser",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "ankle boot",
)
BUNDLED_LABELS = ("trouser", "dress", "sneaker", "bag")


class Layer(nn.Module):
    """A convolution with batch normalization, padded as TFLite's SAME is."""

    def __init__(self, inputs, outputs, size, *, stride=1, groups=1, relu=True):
        super().__init__()
        padding = size // 2 if stride == 1 else 0
        self.conv = nn.Conv2d(inputs, outputs, size, stride, padding, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.relu = relu

    def forward(self, image):
        if self.conv.stride != (1, 1):
            image = functional.pad(image, (0, 1, 0, 1))
        image = self.norm(self.conv(image))
        return functional.relu(image) if self.relu else image

    def folded(self):
        """The weights, as [outputs, rows, columns, inputs], and the bias."""
        gain = self.norm.weight / torch.sqrt(self.norm.running_var + self.norm.eps)
        weights = self.conv.weight * gain[:, None, None, None]
        bias = self.norm.bias - self.norm.running_mean * gain
        return weights.permute(0, 2, 3, 1).detach().numpy(), bias.detach().numpy()


class Residual(nn.Module):
    """MobileNetV2's block: widen, filter each channel, narrow, add."""

    def __init__(self, channels, wide):
        super().__init__()
        self.expand = Layer(channels, wide, 1)
        self.depthwise = Layer(wide, wide, 3, groups=wide)
        self.project = Layer(wide, channels, 1, relu=False)

    def forward(self, image):
        return image + self.project(self.depthwise(self.expand(image)))


class Network(nn.Sequential):
    def __init__(self):
        super().__init__()
        self.stem = Layer(1, 16, 3, stride=2)
        self.block1 = Residual(16, 48)
        self.max_pool = nn.MaxPool2d(2)
        self.widen = Layer(16, 48, 3)
        self.block2 = Residual(48, 96)
        self.average_pool = nn.AvgPool2d(3, 2)
        self.flatten = nn.Flatten()
        self.classifier = nn.Linear(3 * 3 * 48, len(LABELS))


def read_part(folder, part):
    """The pictures and labels of `train` or `t10k`."""

    def payload(name, header):
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    pictures = payload(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    return pictures, payload(f"{part}-labels-idx1-ubyte.gz", 8)


def as_batch(pictures):
    return torch.tensor(pictures[:, None] / np.float32(255))


def train(pictures, labels):
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    network = Network().to(memory_format=torch.channels_last)
    images, targets = as_batch(pictures), torch.tensor(labels, dtype=torch.long)
    steps = len(images) // BATCH
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=EPOCHS * steps)
    for epoch in range(EPOCHS):
        total = 0.0
        for batch in torch.randperm(len(images))[: steps * BATCH].view(steps, BATCH):
            loss = functional.cross_entropy(network(images[batch]), targets[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / steps:.3f}", flush=True)
    return network.eval().requires_grad_(False)


def grid_for(values):
    """The int8 grid that spans some activations and holds zero exactly."""
    low, high = min(float(values.min()), 0), max(float(values.max()), 0)
    scale = (high - low) / 255
    return Quantization.of(scale, round(-128 - low / scale))


@dataclass(frozen=True)
class Value:
    """A tensor of the int8 model, beside the float activations that calibrate it."""

    tensor: Tensor
    activations: torch.Tensor


class Exporter:
    """Walks the trained network with calibration pictures, and collects int8 operators."""

    def __init__(self):
        self.operators = []

    def emit(self, kind, name, inputs, activations, options, grid=None):
        shape = tuple(activations.movedim(1, -1).shape[1:])
        output = Tensor(name, (1, *shape), INT8, grid or grid_for(activations))
        self.operators.append(Operator(kind, inputs, [output], options))
        return Value(output, activations)

    def layer(self, name, layer, value):
        weights, bias = layer.folded()
        stride = layer.conv.stride[0]
        options = {"padding": "SAME", "stride_h": stride, "stride_w": stride}
        options["fused_activation_function"] = "RELU" if layer.relu else "NONE"
        kind, axis = "CONV_2D", 0
        if layer.conv.groups > 1:
            kind, axis = "DEPTHWISE_CONV_2D", 3
            weights = weights.swapaxes(0, 3)
            options["depth_multiplier"] = 1
        inputs = with_constants(name, value.tensor, weights, bias, axis)
        return self.emit(kind, name, inputs, layer(value.activations), options)

    def residual(self, name, block, value):
        branch = value
        for part, layer in block.named_children():
            branch = self.layer(f"{name}/{part}", layer, branch)
        total = value.activations + branch.activations
        return self.emit("ADD", f"{name}/add", [value.tensor, branch.tensor], total, {})

    def pool(self, kind, name, pool, value):
        options = {"padding": "VALID", "stride_h": pool.stride, "stride_w": pool.stride}
        options |= {"filter_height": pool.kernel_size, "filter_width": pool.kernel_size}
        pooled = pool(value.activations)
        return self.emit(kind, name, [value.tensor], pooled, options, value.tensor.grid)

    def classifier(self, linear, value):
        # PyTorch flattens channels first, and TFLite channels last.
        weights = linear.weight.view(-1, *value.activations.shape[1:]).movedim(1, -1).flatten(1)
        inputs = with_constants("logits", value.tensor, weights.numpy(), linear.bias.numpy(), 0)
        logits = linear(value.activations.flatten(1))
        value = self.emit("FULLY_CONNECTED", "logits", inputs, logits, {})
        grid = Quantization.of(1 / 256, -128)
        return self.emit("SOFTMAX", "scores", [value.tensor], logits, {"beta": 1.0}, grid)


def with_constants(name, source, weights, bias, axis):
    """A layer's three inputs, with one weight scale for each output channel."""
    others = tuple(other for other in range(weights.ndim) if other != axis)
    scales = np.abs(weights).max(axis=others) / 127
    weight_grid = Quantization.of(scales, 0, axis)
    bias_grid = Quantization.of(scales * source.grid.scale)
    return [
        source,
        Tensor.constant(f"{name}/weights", weight_grid.quantize(weights, INT8), weight_grid),
        Tensor.constant(f"{name}/bias", bias_grid.quantize(bias, np.dtype(np.int32)), bias_grid),
    ]


def export(network, pictures):
    exporter = Exporter()
    picture = Tensor("picture", (1, 28, 28, 1), INT8, Quantization.of(1 / 255, -128))
    value = exporter.layer("stem", network.stem, Value(picture, as_batch(pictures)))
    value = exporter.residual("block1", network.block1, value)
    value = exporter.pool("MAX_POOL_2D", "max_pool", network.max_pool, value)
    value = exporter.layer("widen", network.widen, value)
    value = exporter.residual("block2", network.block2, value)
    value = exporter.pool("AVERAGE_POOL_2D", "average_pool", network.average_pool, value)
    value = exporter.classifier(network.classifier, value)
    return write_tflite(Subgraph(exporter.operators, [picture], [value.tensor]))


def write_examples(folder, pictures, labels):
    """The labels, and the first test picture of some classes, whatever the model makes of it."""
    (folder / "labels.txt").write_text("\n".join(LABELS) + "\n")
    for label in BUNDLED_LABELS:
        first = np.flatnonzero(labels == LABELS.index(label))[0]
        Image.fromarray(pictures[first]).save(folder / f"{label}.png")


def report_accuracy(network, model_path, pictures, labels):
    float_guesses = torch.cat([network(part) for part in as_batch(pictures).split(500)]).argmax(1)
    with tempfile.TemporaryDirectory() as folder:
        convert(model_path).save(Path(folder, "demo.pinf"))
        model = Model(Path(folder, "demo.pinf"))
        stored = (pictures.astype(np.int16) - 128).astype(np.int8)
        int8_guesses = [model.run(picture[None, :, :, None])[0].argmax() for picture in stored]
    print(f"test accuracy, float32: {np.mean(float_guesses.numpy() == labels):.2%}")
    print(f"test accuracy, int8:    {np.mean(np.array(int8_guesses) == labels):.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True, help="the Fashion-MNIST folder")
    parser.add_argument("--output", type=Path, required=True, help="the folder to write")
    options = parser.parse_args()
    pictures, labels = read_part(options.data, "train")
    test_pictures, test_labels = read_part(options.data, "t10k")
    network = train(pictures, labels)
    options.output.mkdir(parents=True, exist_ok=True)
    model_path = options.output / "fashion.tflite"
    model_path.write_bytes(export(network, pictures[:CALIBRATION_PICTURES]))
    write_examples(options.output, test_pictures, test_labels)
    report_accuracy(network, model_path, test_pictures, test_labels)


if __name__ == "__main__":
    main()
