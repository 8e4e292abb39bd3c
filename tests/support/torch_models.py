"""Small models that between them use most kinds of op in the torch dialect. Importing this needs PyTorch."""

import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F


class Forward(nn.Module):
    """A model from a function, which is given the layers and then the inputs."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x, y):
        return self.function(*self.layers, x, y)


def _attention(qkv, norm, x, y):
    q, k, v = (part.unflatten(-1, (2, 4)).transpose(1, 2) for part in qkv(norm(x)).chunk(3, -1))
    return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2) + y


def _rotary(x, y):
    angles = torch.arange(5.0)[:, None] * 10 ** -torch.linspace(0, 1, 4)
    even, odd = x[..., ::2], x[..., 1::2]
    turned = torch.stack([even * angles.cos() - odd * angles.sin(), odd * angles.cos() + even * angles.sin()], -1)
    return F.silu(F.rms_norm(turned.flatten(-2), [8])) * y


def _routing(x, y):
    weights, experts = x.softmax(-1).topk(2)
    return torch.zeros_like(x).scatter(-1, experts, weights), experts, y.sort(descending=True).values


def _updates(x, y):
    z = x.clone()
    z[:, 1:3] += y[:, :2]
    z.relu_().masked_fill_(y > 1, float("-inf"))
    return z


def _integers(x, y):
    whole, other = (x * 9).long(), (y * 9).int().abs() + 1
    return whole // other, whole % 4, (whole > 0) ^ (other > 5), other.to(torch.uint8) * 3


def models():
    """By name: the model, the shape of both its inputs, and their dtype."""
    torch.manual_seed(0)
    image, tokens = (3, 4, 9, 7), (3, 5, 8)
    convolutions = nn.Sequential(nn.Conv2d(4, 6, 3, 2, 1), nn.BatchNorm2d(6), nn.Hardswish(), nn.AdaptiveAvgPool2d(1))
    decoder = nn.Sequential(nn.ConvTranspose2d(4, 8, 2, 2), nn.GroupNorm(2, 8), nn.PixelShuffle(2), nn.ELU())
    table = {
        "convolutions": (Forward(lambda net, x, y: net(x + y), convolutions), image),
        "decoder": (Forward(lambda net, x, y: net(x * y), decoder), image),
        "resampling": (
            Forward(lambda x, y: F.interpolate(F.pad(x - y, [1, 2, 0, 1], "reflect"), scale_factor=2, mode="bilinear")),
            image,
        ),
        "attention": (Forward(_attention, nn.Linear(8, 24), nn.LayerNorm(8)), tokens),
        "rotary": (Forward(_rotary), tokens),
        "recurrent": (Forward(lambda cell, x, y: cell(x[:, 0], y[:, 1]), nn.GRUCell(8, 8)), tokens),
        "routing": (Forward(_routing), tokens),
        "updates": (Forward(_updates), tokens),
        "integers": (Forward(_integers), tokens),
        "loss": (Forward(lambda x, y: F.cross_entropy(x[:, 0], y[:, 0].argmax(-1)) + F.mse_loss(x, y)), tokens),
        "statistics": (Forward(lambda x, y: (*torch.var_mean(x, 1), x.logsumexp(2), y.norm(dim=1))), tokens),
        "einsum": (Forward(lambda x, y: torch.einsum("bik,bjk->bij", x, y).tril().roll(1, 2).cumsum(1)), tokens),
        "lookup": (
            Forward(lambda table, x, y: table(x.argmin(-1)) + y[:, [0, 2, 4, 1, 1]], nn.Embedding(8, 8)),
            tokens,
        ),
    }
    found = {name: (model.eval(), shape, torch.float32) for name, (model, shape) in table.items()}
    halves = Forward(lambda layer, x, y: F.gelu(layer(x)) + y, nn.Linear(8, 8)).bfloat16()
    return found | {"bfloat16": (halves, tokens, torch.bfloat16)}


def exported(model, inputs, output_type, dynamic=False, **options):
    """The text that torch-mlir prints. With `dynamic`, the first size is left open."""
    from torch_mlir import fx

    if dynamic:
        batch = Dim("batch", max=64)
        options |= {"dynamic_shapes": [{0: batch}] * len(inputs), "import_symbolic_shape_expressions": True}
    return str(fx.export_and_import(model, *inputs, output_type=output_type, **options))
