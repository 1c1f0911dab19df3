"""The models of the sweep. Each entry makes a module and its inputs."""

import torch
from kit import Fn
from torch import nn, randn
from torch.nn import functional as F

MODELS = {}
IMAGE, TOKENS = (1, 8, 12, 12), (1, 6, 16)


def layers(shape, **makers):
    for name, make in makers.items():
        MODELS[name] = lambda make=make: (make(), randn(shape))


def functions(shape, **given):
    layers(shape, **{name: lambda each=each: Fn(each) for name, each in given.items()})


class First(nn.Module):
    """Gives the first result of a module that takes its input `times` times."""

    def __init__(self, inner, times=1):
        super().__init__()
        self.inner, self.times = inner, times

    def forward(self, x):
        return self.inner(*[x] * self.times)[0]


class FusedAttention(nn.Module):
    def __init__(self, flat=False):
        super().__init__()
        self.inner, self.outer, self.flat = nn.Linear(16, 48), nn.Linear(16, 16), flat

    def forward(self, x):
        parts = self.inner(x[0] if self.flat else x).view(1, 6, 48).chunk(3, -1)
        heads = (part.view(1, 6, 2, 8).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(*heads, is_causal=True)
        return self.outer(mixed.transpose(1, 2).reshape(1, 6, 16))


layers(
    IMAGE,
    conv_bn_relu=lambda: nn.Sequential(nn.Conv2d(8, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU()),
    conv_depthwise=lambda: nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=8),
    conv_same=lambda: nn.Conv2d(8, 4, 4, padding="same"),
    conv_reflect=lambda: nn.Conv2d(8, 4, 3, padding=1, padding_mode="reflect"),
    conv_circular=lambda: nn.Conv2d(8, 4, 3, padding=1, padding_mode="circular"),
    conv_transpose=lambda: nn.ConvTranspose2d(8, 4, 3, 2, 1, 1),
    batch_norm=lambda: nn.BatchNorm2d(8),
    group_norm=lambda: nn.GroupNorm(2, 8),
    instance_norm=lambda: nn.InstanceNorm2d(8, affine=True),
    layer_norm_image=lambda: nn.LayerNorm([8, 12, 12]),
    response_norm=lambda: nn.LocalResponseNorm(3),
    prelu=lambda: nn.PReLU(8),
    max_pool=lambda: nn.MaxPool2d(3, 2, 1),
    max_pool_ceil=lambda: nn.MaxPool2d(3, 2, ceil_mode=True),
    avg_pool=lambda: nn.AvgPool2d(3, 2, 1),
    avg_pool_ceil=lambda: nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
    global_avg_pool=lambda: nn.AdaptiveAvgPool2d(1),
    global_max_pool=lambda: nn.AdaptiveMaxPool2d(1),
    adaptive_avg_pool=lambda: nn.AdaptiveAvgPool2d(3),
    adaptive_avg_pool_uneven=lambda: nn.AdaptiveAvgPool2d(5),
    nearest=lambda: nn.Upsample(scale_factor=2),
    nearest_size=lambda: nn.Upsample((17, 20)),
    bilinear=lambda: nn.Upsample(scale_factor=2, mode="bilinear"),
    bilinear_fourfold=lambda: nn.Upsample((48, 48), mode="bilinear"),
    bilinear_size=lambda: nn.Upsample((14, 23), mode="bilinear"),
    bilinear_corners=lambda: nn.Upsample((14, 23), mode="bilinear", align_corners=True),
    bilinear_half=lambda: nn.Upsample(scale_factor=0.5, mode="bilinear"),
    bicubic=lambda: nn.Upsample(scale_factor=2, mode="bicubic"),
    pixel_shuffle=lambda: nn.PixelShuffle(2),
    pixel_unshuffle=lambda: nn.PixelUnshuffle(2),
    channel_shuffle=lambda: nn.ChannelShuffle(2),
    pad_constant=lambda: nn.ConstantPad2d((1, 2, 0, 1), 0.5),
    pad_replicate=lambda: nn.ReplicationPad2d(2),
    unfold=lambda: nn.Unfold(3, stride=2),
    classifier=lambda: nn.Sequential(nn.Flatten(), nn.Linear(1152, 10), nn.Softmax(1)),
)
functions(
    IMAGE,
    relu6=F.relu6,
    leaky_relu=F.leaky_relu,
    elu=F.elu,
    selu=F.selu,
    gelu=F.gelu,
    gelu_tanh=lambda x: F.gelu(x, approximate="tanh"),
    silu=F.silu,
    mish=F.mish,
    hardswish=F.hardswish,
    hardsigmoid=F.hardsigmoid,
    softplus=F.softplus,
    logsigmoid=F.logsigmoid,
    glu=lambda x: F.glu(x, 1),
    softmax=lambda x: x.softmax(1),
    log_softmax=lambda x: x.log_softmax(-1),
    arithmetic=lambda x: (1 - x) * x / (x * x + 1) - x.exp(),
    abs_neg=lambda x: -x.abs(),
    roots=lambda x: (x * x + 1).rsqrt() + (x * x + 1).sqrt().log(),
    powers=lambda x: x**3 + x**2,
    trigonometry=lambda x: x.sin() + x.cos(),
    clamp_min=lambda x: x.clamp(min=0.1),
    maximum=lambda x: torch.maximum(x, x.transpose(-1, -2)) + torch.minimum(x, x * 2),
    where=lambda x: torch.where(x > 0, x, x * 0.1),
    masked_fill=lambda x: x.masked_fill(x < 0, 2),
    logic=lambda x: x * ((x > 0) & ~(x.transpose(-1, -2) > 0)),
    mean=lambda x: x.mean((2, 3)),
    mean_of_all=lambda x: x - x.mean(),
    sum=lambda x: x.sum(1, keepdim=True),
    amax=lambda x: x.amax(1) - x.amin(1),
    max_of_axis=lambda x: x.max(1, keepdim=True)[0],
    argmax=lambda x: x[:, :2].argmax(1),
    variance=lambda x: x.var((2, 3), keepdim=True) + x.std(1, keepdim=True),
    normalize=F.normalize,
    logsumexp=lambda x: x.logsumexp(1),
    cumsum=lambda x: x.cumsum(-1),
    focus=lambda x: torch.cat([x[..., ::2, ::2], x[..., 1::2, 1::2]], 1),
    chunk=lambda x: x.chunk(2, 1)[0] * x.chunk(2, 1)[1],
    split=lambda x: x.split([3, 5], 1),
    select=lambda x: x[:, 0] + x[:, -1],
    stack=lambda x: torch.stack(x.unbind(1)[:3], -1),
    index=lambda x: x[:, [0, 2, 5]],
    flip=lambda x: x.flip(-1),
    roll=lambda x: x.roll((2, -3), (2, 3)),
    repeat=lambda x: x.repeat(1, 2, 1, 2),
    repeat_interleave=lambda x: x.repeat_interleave(2, 1),
    expand=lambda x: x[:, :1].expand(-1, 8, -1, -1) + x,
    crop=lambda x: F.pad(x, (-1, 2, 1, -2)),
    windows=lambda x: x.view(1, 8, 3, 4, 3, 4).permute(0, 2, 4, 3, 5, 1).reshape(9, 16, 8),
    assign=lambda x: x.slice_scatter(x[:, 2:4].sigmoid(), 1, 0, 2),
    tril=lambda x: x.tril(),
    attention=lambda x: F.scaled_dot_product_attention(x, x * 2, x),
    attention_causal=lambda x: F.scaled_dot_product_attention(x, x * 2, x, is_causal=True),
)
layers(
    TOKENS,
    linear=lambda: nn.Linear(16, 8),
    layer_norm=lambda: nn.LayerNorm(16),
    layer_norm_plain=lambda: nn.LayerNorm(16, elementwise_affine=False),
    rms_norm=lambda: nn.RMSNorm(16),
    conv1d=lambda: nn.Sequential(nn.Conv1d(6, 4, 3), nn.MaxPool1d(2), nn.AvgPool1d(2)),
    conv_transpose1d=lambda: nn.ConvTranspose1d(6, 4, 4, 2),
    linear_resize=lambda: nn.Upsample(scale_factor=2, mode="linear"),
    lstm=lambda: First(nn.LSTM(16, 8, batch_first=True)),
    lstm_deep=lambda: First(nn.LSTM(16, 8, 2, batch_first=True, bidirectional=True)),
    gru=lambda: First(nn.GRU(16, 8, batch_first=True)),
    gru_both_ways=lambda: First(nn.GRU(16, 8, batch_first=True, bidirectional=True)),
    rnn=lambda: First(nn.RNN(16, 8, batch_first=True)),
    multi_head=lambda: First(nn.MultiheadAttention(16, 2, batch_first=True), 3),
    fused_attention=FusedAttention,
    fused_attention_flat=lambda: FusedAttention(flat=True),
    encoder_layer=lambda: nn.TransformerEncoderLayer(16, 2, 32, batch_first=True),
)
functions(
    TOKENS,
    matmul=lambda x: x @ x.transpose(-1, -2),
    einsum=lambda x: torch.einsum("bld,bmd->blm", x, x * 2),
    cosine=lambda x: F.cosine_similarity(x, x * x, -1),
)
layers((1, 2, 4, 6, 6), conv3d=lambda: nn.Conv3d(2, 4, 3))
MODELS["embedding"] = lambda: (nn.Embedding(20, 16), torch.randint(20, (1, 6)))


def enliven(model, shape):
    """Without statistics of its own, an untrained net soon gives zeros, which would hide faults."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model.train()(randn(8, *shape[1:]))
    return model, randn(shape)


def vision(name, size=64, **options):
    def make():
        import timm

        return enliven(timm.create_model(name, num_classes=10, **options), (1, 3, size, size))

    MODELS[name] = make


for each in ("resnet", "efficientnet", "convnext", "byobnet", "nfnet"):
    vision(f"test_{each}")
vision("test_vit", img_size=64, depth=2)
vision("mobilenetv3_small_050")
vision("swin_tiny_patch4_window7_224", 56, img_size=56, embed_dim=12, depths=(2,), num_heads=(3,))


class Text(nn.Module):
    def __init__(self, kind, **config):
        import transformers

        super().__init__()
        sizes = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 1}
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=64, intermediate_size=48, pad_token_id=0, **sizes, **config
        )
        self.model = transformers.AutoModel.from_config(config)

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask)[0]


def text(kind, name=None, padding=slice(6, 8), **config):
    mask = torch.ones(1, 8, dtype=torch.int64)
    mask[:, padding] = 0
    MODELS[name or kind] = lambda: (Text(kind, **config), torch.randint(1, 64, (1, 8)), mask)


text("bert")
text("roberta")
text("distilbert", hidden_dim=48)
text("gpt2", bos_token_id=1, eos_token_id=1, use_cache=False)
text("llama", num_key_value_heads=2, use_cache=False)
text("llama", "llama_left_padded", slice(2), use_cache=False)
