"""The models in plain PyTorch, doing what OpenGait and the GaitSTR authors do: neither slower nor smarter.

So maps are [n, C, S, H, W] and are transposed and copied around every per-frame layer, Origins projects
every frame, and GaitSTR repeats its silhouette feature over every frame and node. The weights are
gaitjax's, so the tests can hold both to the same golden cases.
"""

import numpy as np
import torch
import torch.nn.functional as F

from gaitjax.common.trees import flatten
from gaitjax.data import skeletons
from gaitjax.layers.msg3d import WINDOWS, hop_adjacency


class Layers:
    """Layers that find their weights by name."""

    def __init__(self, variables, device, channels_last):
        self.device, self.channels_last, self.training = device, channels_last, False
        self._stored = {name.partition("/")[2]: value for name, value in flatten(variables).items()}
        self._tensors = {}

    def start_training(self, *inputs):
        """Weights are made on first use, so run once, and then put the running statistics back."""
        self.training = True
        with torch.no_grad():
            self(*inputs)
            for name, tensor in self._tensors.items():
                if name.endswith(("/mean", "/variance")):
                    tensor.copy_(torch.tensor(np.ravel(self._stored[name])))

    def parameters(self):
        return [tensor for tensor in self._tensors.values() if tensor.requires_grad]

    def has(self, name):
        return name in self._stored

    def constant(self, name, make, trained=False):
        if name not in self._tensors:
            tensor = torch.tensor(np.ascontiguousarray(make()), dtype=torch.float32, device=self.device)
            if self.channels_last and tensor.ndim >= 4:
                layout = torch.channels_last if tensor.ndim == 4 else torch.channels_last_3d
                tensor = tensor.contiguous(memory_format=layout)
            self._tensors[name] = tensor.requires_grad_(trained)
        return self._tensors[name]

    def weight(self, name, arrange=np.asarray):
        return self.constant(
            name, lambda: arrange(self._stored[name]), not name.endswith(("/mean", "/variance"))
        )

    def norm(self, name, x):
        values = (self.weight(f"{name}/{key}", np.ravel) for key in ("mean", "variance", "scale", "bias"))
        return F.batch_norm(x, *values, training=self.training)

    def conv(self, name, x, stride=1, padded=True):
        """Over [n·S, C, H, W] or [n, C, S, H, W]."""
        kernel = self.weight(
            f"{name}/kernel", lambda k: np.moveaxis(k[0] if x.ndim == 4 else k, (-1, -2), (0, 1))
        )
        padding = [size // 2 * padded for size in kernel.shape[2:]]
        return (F.conv2d if x.ndim == 4 else F.conv3d)(x, kernel, None, stride, padding)

    def conv_norm(self, name, x, stride=1):
        strides = stride if x.ndim == 4 else (1, stride, stride)
        return self.norm(f"{name}/norm", self.conv(f"{name}/conv", x, strides))

    def node_conv(self, name, x, size=(1, 1), stride=1, dilation=1):
        """Over skeleton features [n, C, T, V]."""
        kernel = self.weight(
            f"{name}/kernel", lambda k: k.reshape(*size, x.shape[1], -1).transpose(3, 2, 0, 1)
        )
        return F.conv2d(
            x, kernel, self.weight(f"{name}/bias"), (stride, 1), (size[0] // 2 * dilation, 0), (dilation, 1)
        )

    def node_conv_norm(self, name, x, **options):
        return self.norm(f"{name}/norm", self.node_conv(f"{name}/linear", x, **options))

    def per_frame(self, layer, x):
        n, channels, frames, height, width = x.shape
        y = layer(x.transpose(1, 2).reshape(n * frames, channels, height, width))
        y = y.reshape(n, frames, *y.shape[1:]).transpose(1, 2)
        return y.contiguous(
            memory_format=torch.channels_last_3d if self.channels_last else torch.contiguous_format
        )


class Baseline(Layers):
    def __init__(self, architecture, variables, device="cpu", channels_last=False):
        super().__init__(variables, device, channels_last)
        self.model, self.joints = architecture.model, architecture.joints

    def __call__(self, silhouettes, joints=None):
        """[n, S, 64, 44] and [n, T, V, 2] -> embeddings [n, P, dim], logits [n, P, classes], the MSE."""
        name, root = self.model["name"], "backbone"
        if name == "gaitstr":
            name, root = self.model["gaitstr"]["silhouette"], "backbone/silhouette"
        x, mse = silhouettes[:, None], 0.0
        if name == "gaitgl":
            parts = self.gaitgl(root, x)
        elif name == "baseline":
            parts = self.strips(self.resnet(f"{root}/encoder", x).max(dim=2)[0]).transpose(1, 2)
        else:
            frames = self.strips(self.resnet(f"{root}/encoder", x)).permute(3, 0, 2, 1)
            parts, mse = self.origins(f"{root}/unified_template", frames)
        if self.joints:
            parts = SkeletonBranch(self).fuse(parts, joints.permute(0, 3, 1, 2))
        return *self.head(parts), mse

    def resnet(self, root, x):
        encoder = self.model["encoder"]

        def stem(x):
            return F.relu_(self.conv_norm(f"{root}/stem", x))

        def stage(index, x):
            kind = encoder["block"] if index else encoder["first_block"]
            for block in range(encoder["depths"][index]):
                x = self.block(
                    f"{root}/stage{index + 1}_{block}", kind, x, 1 if block else encoder["strides"][index]
                )
            return x

        def flat_stages(x):
            for index in range(flat):
                x = stage(index, x)
            return x

        flat = (
            0 if encoder["first_block"] != "2d" else len(encoder["depths"]) if encoder["block"] == "2d" else 1
        )
        if flat > 1:  # GaitBase leaves the per-frame layout once.
            x = self.per_frame(lambda x: flat_stages(stem(x)), x)
        else:
            x = self.per_frame(stem, x)
            x = self.per_frame(flat_stages, x) if flat else x
        for index in range(flat, len(encoder["depths"])):
            x = stage(index, x)
        return x

    def block(self, name, kind, x, stride):
        def first(x):
            return F.relu_(self.conv_norm(f"{name}/first", x, 1 if kind == "bottleneck3d" else stride))

        def last(x):
            return self.conv_norm(f"{name}/last", x)

        if kind == "p3d":
            y = self.per_frame(first, x)
            y = self.per_frame(last, F.relu_(y + self.conv_norm(f"{name}/temporal", y)))
        elif kind == "bottleneck3d":
            y = last(F.relu_(self.conv_norm(f"{name}/middle", first(x), stride)))
        else:
            y = last(first(x))
        y += self.conv_norm(f"{name}/shortcut", x, stride) if self.has(f"{name}/shortcut/conv/kernel") else x
        return F.relu_(y)

    def strips(self, maps):
        strips = maps.reshape(*maps.shape[:-2], self.model["parts"], -1)
        return strips.mean(-1) + strips.max(-1)[0]

    def origins(self, root, frames):
        """O [P, n, S, C] -> F [n, P, C], and the generation loss."""
        parts, n, _, channels = frames.shape
        options, template = self.model["origins"], self.weight(f"{root}/template")[:, None, None]

        def heads(name, x):
            projected = x.flatten(1, 2) @ self.weight(f"{root}/{name}")
            return projected.reshape(*x.shape[:3], options["heads"], -1)

        mse = 0.0
        if self.training:
            frequencies = 10000 ** (-2 * torch.arange(channels // 2, device=self.device) / channels)
            angles = torch.randint(options["timesteps"], (n, 1), device=self.device) * frequencies
            w = {
                key: self.weight(f"{root}/mlp/{key}")
                for key in ("hidden_kernel", "hidden_bias", "output_kernel", "output_bias")
            }
            hidden = F.silu(
                torch.cat([angles.cos(), angles.sin()], -1) @ w["hidden_kernel"] + w["hidden_bias"][:, None]
            )
            stepped = template + (hidden @ w["output_kernel"] + w["output_bias"][:, None])[:, :, None]
            gates = (
                (heads("generating/query", frames) * heads("generating/key", stepped))
                .sum(-1, keepdim=True)
                .sigmoid()
            )
            mse = F.mse_loss(
                (gates * heads("generating/value", stepped)).flatten(-2).float(), frames.detach().float()
            )
        scores = (heads("transferring/query", template) * heads("transferring/key", frames)).sum(
            -1, keepdim=True
        )
        token = (scores.softmax(dim=2) * heads("transferring/value", frames)).sum(2)
        return token.reshape(parts, n, channels).transpose(0, 1), mse

    def gaitgl(self, root, x):
        def global_local(name, x):
            local = torch.cat(
                [self.conv(f"{root}/encoder/{name}/local", strip) for strip in x.chunk(8, dim=3)], dim=3
            )
            return self.conv(f"{root}/encoder/{name}/global", x), local

        if x.shape[2] < 3:
            x = x.repeat(1, 1, 4 - x.shape[2], 1, 1)
        x = F.leaky_relu_(self.conv(f"{root}/encoder/stem/spatial", x))
        x = F.leaky_relu_(self.conv(f"{root}/encoder/stem/temporal", x, (3, 1, 1), padded=False))
        x = F.max_pool3d(torch.add(*map(F.leaky_relu, global_local("A0", x))), (1, 2, 2))
        x = torch.add(*map(F.leaky_relu, global_local("A1", x)))
        x = F.leaky_relu(torch.cat(global_local("B2", x), dim=3)).max(dim=2)[0]
        power = self.weight(f"{root}/gem_power")
        return x.float().clamp(min=1e-6).pow(power).mean(-1).pow(1 / power).transpose(1, 2)

    def head(self, parts):
        embeddings = (parts.transpose(0, 1) @ self.weight("head/embed/kernel")).transpose(0, 1)
        classifier = self.weight("head/classifier")
        if self.model["head"]["name"] == "linear":
            embeddings = neck = self.norm("head/norm", embeddings.transpose(1, 2).contiguous()).transpose(
                1, 2
            )
        else:
            neck = F.normalize(self.norm("head/norm", embeddings.flatten(1)).view_as(embeddings), dim=-1)
            classifier = F.normalize(classifier, dim=1)
        return embeddings, (neck.transpose(0, 1) @ classifier).transpose(0, 1)


class SkeletonBranch:
    """GaitMix, GaitRef and GaitSTR over features [n, C, T, V]."""

    def __init__(self, layers):
        self.layers, self.options = layers, layers.model["gaitstr"]
        self.skeleton = skeletons.BY_JOINT_COUNT[layers.joints]

    def fuse(self, parts, joints):
        raw = {"joint": joints}
        if self.options["bones"]:
            start, end = map(list, zip(*self.skeleton.edges, strict=True))
            raw["bone"] = joints[..., end] - joints[..., start]
        encoded = {stream: self.encode(stream, x) for stream, x in raw.items()}
        features = list(encoded.values())
        if self.options["refine"]:
            offsets = self.correct(parts, raw, encoded)
            scale = self.options["offset_scale"] if self.layers.model["pose"]["normalize"] else 1
            features = [
                encoded["joint"],
                *(self.encode(stream, x + scale * offsets[stream]) for stream, x in raw.items()),
            ]
        return torch.cat([parts, *(x.mean((2, 3))[:, None] for x in features)], dim=1)

    def encode(self, stream, x):
        root, (n, _, frames, nodes) = f"backbone/{stream}_encoder", x.shape
        x = self.layers.norm(f"{root}/input_norm", x.permute(0, 3, 1, 2).reshape(n, 2 * nodes, frames))
        x = x.reshape(n, nodes, 2, frames).permute(0, 2, 3, 1).contiguous()
        if self.options["encoder"] == "msg3d":
            for index in range(len(self.options["msg3d_widths"])):
                x = self.msg3d(f"{root}/stage{index}", stream, x)
            return F.relu_(self.layers.node_conv_norm(f"{root}/output", x))
        for index in range(len(self.options["encoder_widths"]) + 1):
            stride = (
                self.options["encoder_stride"] if index == min(3, len(self.options["encoder_widths"])) else 1
            )
            x = F.relu_(self.stgcn(f"{root}/block{index}", stream, x, stride, shortcut=index > 0))
        return x

    def correct(self, parts, raw, encoded):
        silhouette = parts.flatten(1)[..., None, None]
        hidden = {
            s: torch.cat([encoded[s], silhouette.repeat(1, 1, *x.shape[2:]), x], dim=1)
            for s, x in raw.items()
        }
        depth = len(self.options["decoder_widths"])
        for index in range(depth):
            hidden = {
                s: F.relu_(self.stgcn(f"backbone/{s}_decoder/block{index}", s, x)) for s, x in hidden.items()
            }
            if "bone" in raw:
                hidden = {
                    target: hidden[target]
                    + self.adapt(f"backbone/{source}_to_{target}{index}", hidden[source], hidden[target])
                    for source, target in (("bone", "joint"), ("joint", "bone"))
                }
        offsets = {
            s: self.stgcn(f"backbone/{s}_decoder/block{depth}", s, x, shortcut=False)
            for s, x in hidden.items()
        }
        return offsets if self.options["signed_offsets"] else {s: F.relu_(x) for s, x in offsets.items()}

    def adapt(self, name, x, like):
        grows = x.shape[-1] < like.shape[-1]
        x = self.layers.node_conv_norm(
            f"{name}/first", F.pad(x, (0, 1)) if grows else x, size=(1, 1 if grows else 2)
        )
        return self.layers.node_conv_norm(f"{name}/last", x)

    def stgcn(self, name, stream, x, stride=1, shortcut=True):
        layers = self.layers
        edges = layers.constant(stream, getattr(self.skeleton, f"{stream}_adjacency")) * layers.weight(
            f"{name}/edge_importance"
        )
        y = layers.node_conv(f"{name}/linear", x).unflatten(1, (len(edges), -1))
        y = F.relu_(layers.norm(f"{name}/norm", torch.einsum("nkctv,kvw->nctw", y, edges).contiguous()))
        y = layers.norm(f"{name}/temporal/norm", layers.node_conv(f"{name}/temporal/conv", y, (9, 1), stride))
        if layers.has(f"{name}/shortcut/linear/kernel"):
            return y + layers.node_conv_norm(f"{name}/shortcut", x, stride=stride)
        return y + x if shortcut else y

    def msg3d(self, name, stream, x):
        layers = self.layers

        def graph(name, x, window=1):
            scales = layers.constant(
                f"{stream}{window}",
                lambda: hop_adjacency(np.tile(getattr(self.skeleton, f"{stream}_links")(), (window, window))),
            )
            spread = torch.einsum("kwv,nctv->nkctw", scales + layers.weight(f"{name}/residual"), x)
            return F.relu_(layers.node_conv_norm(f"{name}/LinearNorm_0", spread.flatten(1, 2)))

        def temporal(index, x):
            root = f"{name}/MultiScaleTemporalConv_{index}"
            *dilated, pooled, pointwise = layers.node_conv_norm(f"{root}/LinearNorm_0", x).chunk(6, dim=1)
            branches = [
                layers.node_conv_norm(f"{root}/LinearNorm_{step}", F.relu(branch), size=(3, 1), dilation=step)
                for step, branch in enumerate(dilated, start=1)
            ]
            pooled = layers.norm(f"{root}/BatchNorm_0", F.max_pool2d(F.relu(pooled), (3, 1), 1, (1, 0)))
            return x + torch.cat([*branches, pooled, pointwise], dim=1)

        # Flax numbers a layer when it is made, and the outer of two nested ones is made first.
        y = temporal(0, F.relu(temporal(1, graph(f"{name}/MultiScaleGraphConv_0", x))))
        for index, window in enumerate(WINDOWS):
            root = f"{name}/SpaceTimeGraphConv_{index}"
            nodes = F.pad(x, (0, 0, window // 2, window // 2)).unfold(2, window, 1).transpose(3, 4).flatten(3)
            mixed = graph(f"{root}/MultiScaleGraphConv_0", nodes, window).unflatten(3, (window, -1))
            y = y + layers.node_conv_norm(f"{root}/LinearNorm_0", mixed.permute(0, 3, 1, 2, 4).flatten(1, 2))
        return F.relu_(temporal(2, F.relu(y)))


def triplet_loss(embeddings, labels, margin):
    """In float32, and with an item's distance to itself left as rounding makes it."""
    x = embeddings.transpose(0, 1).contiguous().float()
    norms = x.square().sum(-1)
    distances = F.relu(norms[:, :, None] + norms[:, None] - 2 * (x @ x.transpose(1, 2))).sqrt()
    same = labels[:, None] == labels
    anchor, positive, negative = torch.where(same[:, :, None] & ~same[:, None])
    hinges = F.relu(distances[:, anchor, positive] - distances[:, anchor, negative] + margin)
    return (hinges.sum(-1) / ((hinges != 0).sum(-1) + 1e-9)).mean()


class Trainer:
    """On a GPU: eager float16 autocast with loss scaling (the GaitGL family: float32), or else `tuned`."""

    def __init__(self, config, architecture, variables, batch, device="cpu", tuned=False):
        self.config, self.device = config, device
        self.model = Baseline(architecture, variables, device, channels_last=tuned)
        self.dtype = torch.bfloat16 if tuned else torch.float16
        self.autocast = device == "cuda" and (tuned or config.model.head.name == "cosine")
        torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic = tuned, not tuned

        self.model.start_training(*(None if x is None else x[:2] for x in self._inputs(batch)))
        options = {"lr": config.optimizer.learning_rate, "weight_decay": config.optimizer.weight_decay}
        if config.optimizer.name == "sgd":
            self.optimizer = torch.optim.SGD(
                self.model.parameters(), momentum=config.optimizer.momentum, **options
            )
        else:
            self.optimizer = torch.optim.Adam(self.model.parameters(), **options)
        self.scaler = torch.amp.GradScaler(enabled=self.autocast and not tuned)
        self.forward = torch.compile(self.model.__call__) if tuned else self.model

    def _inputs(self, batch):
        silhouettes = torch.from_numpy(batch["silhouettes"][..., 10:-10] / np.float32(255)).to(self.device)
        return silhouettes, torch.from_numpy(batch["joints"]).to(self.device) if "joints" in batch else None

    def load(self, batch):
        return *self._inputs(batch), torch.from_numpy(batch["labels"]).long().to(self.device)

    def step(self, silhouettes, joints, labels):
        """Returns the triplet and cross-entropy losses."""
        loss = self.config.loss
        with torch.autocast(self.device, self.dtype, enabled=self.autocast):
            embeddings, logits, mse = self.forward(
                silhouettes.detach().requires_grad_(self.forward is self.model), joints
            )
        triplet = triplet_loss(embeddings, labels, loss.margin)
        scaled = loss.logit_scale * logits.float().transpose(1, 2)
        entropy = F.cross_entropy(
            scaled, labels[:, None].expand(-1, logits.shape[1]), label_smoothing=loss.label_smoothing
        )
        self.optimizer.zero_grad()
        self.scaler.scale(triplet + entropy + mse).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.scaler.get_scale()
        return triplet.item(), entropy.item()
