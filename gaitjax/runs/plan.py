"""`gaitjax plan`: what a config needs, without data or an accelerator."""

import collections
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax.experimental import topologies
from jax.extend.core import jaxprs_in_params
from jax.interpreters import partial_eval
from jax.sharding import AbstractMesh

from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.common.trees import count_parameters
from gaitjax.config import Config
from gaitjax.config.validation import dataset_names
from gaitjax.data.inputs import MODALITIES, Inputs, side_cut
from gaitjax.layers.conv import Conv
from gaitjax.layers.linear import Linear
from gaitjax.models import Batch, registry
from gaitjax.models.architecture import Architecture
from gaitjax.models.build import build, variable_shapes
from gaitjax.runtime import devices
from gaitjax.training.loop import require_divisible
from gaitjax.training.step import TrainStep

TRAINING_SUBJECTS = {
    "casia_b": 74,
    "ou_mvlp": 5153,
    "gait3d": 3000,
    "grew": 20_000,
    "ccpg": 100,
    "sustech1k": 250,
    "ccgr_mini": 571,
    "psymo": 187,
    "synthetic": 48,
    "synthetic_wild": 240,
}


def assumed_architecture(config: Config, classes: int | None = None) -> Architecture:
    names = dataset_names(config)
    if classes is None and not set(names) <= TRAINING_SUBJECTS.keys():
        raise UserError(f"Pass --classes, the number of training subjects in {config.data.name}.")
    offered = Inputs(modalities=MODALITIES, joints=18 if names[0] == "ou_mvlp" else 17)
    classes = classes or sum(TRAINING_SUBJECTS[name] for name in names) - config.data.validation_subjects
    return Architecture.on(offered, config.model.to_dict(), classes)


def batch_shapes(config: Config, architecture: Architecture) -> dict[str, jax.ShapeDtypeStruct]:
    count, inputs = config.data.identities * config.data.sequences, architecture.inputs
    shapes = {"labels": jax.ShapeDtypeStruct((count,), np.int32)}
    if architecture.reads_silhouettes:
        shapes["silhouettes"] = jax.ShapeDtypeStruct(
            (count, config.data.frames, inputs.size, inputs.size), np.uint8
        )
    if inputs.joints:
        shapes["joints"] = jax.ShapeDtypeStruct(
            (count, config.model.pose.frames, inputs.joints, 2), np.float32
        )
    return shapes


def trace(config: Config, architecture: Architecture, mesh: Any, platform: str) -> Any:
    """The real train step, traced on shapes alone."""
    step = TrainStep.of(config, architecture, platform)
    state = jax.eval_shape(step.initial_state, variable_shapes(architecture))
    scalars = [jax.ShapeDtypeStruct((), np.uint32)] * 2
    with jax.sharding.use_abstract_mesh(getattr(mesh, "abstract_mesh", mesh)):
        return step.jit(mesh, platform).trace(state, batch_shapes(config, architecture), *scalars)


def compile_for_gpu(config: Config, architecture: Architecture, device_count: int, spec: str) -> Any:
    """Needs JAX's CUDA plugin and XLA's description of the card, but no card."""
    hosts = math.ceil(device_count / 8)
    layout = f"1x{hosts}x{math.ceil(device_count / hosts)}"
    try:
        topology = topologies.get_topology_desc(
            "gpu", "cuda", target_config=storage.path(spec).read_text(), topology=layout
        )
    except (NotImplementedError, RuntimeError) as error:
        raise UserError(
            f"--gpu_spec needs `pip install jax-cuda13-plugin` and a valid description ({error})."
        ) from error
    return (
        trace(config, architecture, devices.data_mesh(topology.devices[:device_count]), "cuda")
        .lower()
        .compile()
    )


def compiled_bytes(compiled: Any) -> float:
    memory = compiled.memory_analysis()
    return (
        memory.temp_size_in_bytes
        + memory.argument_size_in_bytes
        + memory.output_size_in_bytes
        - memory.alias_size_in_bytes
    )


def estimated_bytes(config: Config, architecture: Architecture, device_count: int) -> float:
    """Weights, optimiser state and gradients, plus the maps that the backward pass keeps."""
    blocks: collections.Counter[tuple[str, ...]] = collections.Counter()
    block_outputs: dict[tuple[str, ...], int] = {}
    branches = registry.branches(architecture.model, architecture.model["name"])

    def record(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        output = call(*args, **kwargs)
        if isinstance(context.module, Conv | Linear) and context.method_name == "__call__":
            block = tuple(name for name in context.module.path if name not in branches)[:3]
            blocks[block] += output.size
            block_outputs[block] = output.size
        return output

    def forward(variables: Any, batch: dict[str, Any]) -> None:
        inputs = Batch(
            jax.tree.map(lambda x: side_cut(x).astype(np.float32), batch.get("silhouettes")),
            joints=batch.get("joints"),
        )
        with nn.intercept_methods(record):
            build(architecture).apply(variables, inputs)

    variables = variable_shapes(architecture)
    jax.eval_shape(forward, variables, batch_shapes(config, architecture))
    # A layer keeps its output from before and after the activation. One block is in work at a time.
    kept = sum(block_outputs.values()) if config.train.remat else 2 * blocks.total()
    values = kept + (3 if config.train.remat else 1) * max(blocks.values(), default=0)
    copies = 3 if config.optimizer.name == "sgd" else 4
    itemsize = np.dtype(devices.compute_dtype(config.precision, "cuda")).itemsize
    return 4 * copies * count_parameters(variables) + itemsize * values / device_count


def plan(config: Config, device_count: int, classes: int | None, gpu_spec: str | None) -> str:
    if device_count < 1 or (classes is not None and classes < 2):
        raise UserError("--devices must be at least 1, and --classes at least 2.")
    require_divisible(config, device_count)
    architecture, data = assumed_architecture(config, classes), config.data
    traced = trace(config, architecture, AbstractMesh((device_count,), ("data",)), "tpu")
    for platform in ("tpu", "cuda"):
        traced.lower(lowering_platforms=(platform,))
    if gpu_spec:
        memory = compiled_bytes(compile_for_gpu(config, architecture, device_count, gpu_spec))
        how = f"XLA's memory analysis of the step compiled for the card in {gpu_spec}; not run"
    else:
        memory = estimated_bytes(config, architecture, device_count)
        how = (
            "estimated from the weights and the maps kept for the backward pass; --gpu_spec compiles instead"
        )
    return "\n".join([
        f"{config.name}: {data.identities}×{data.sequences}×{data.frames} frames on {device_count} "
        "device(s), "
        f"{architecture.classes:,} classes, train.remat={config.train.remat}",
        f"parameters         {count_parameters(variable_shapes(architecture)):,} (counted from their shapes)",
        f"FLOPs per step     {count_flops(traced.jaxpr.jaxpr) / 1e12:.3g} TFLOP over all devices "
        "(counted from the step's convolutions and matrix products, two per multiply-add)",
        f"memory per device  {memory / 1e9:.3g} GB ({how})",
        "lowering           the step lowers for TPU and for CUDA (this checks shapes and operations, "
        "not speed)",
    ])  # fmt: skip


def count_flops(jaxpr: Any) -> float:
    """Of the equations whose results are used."""
    jaxpr = partial_eval.dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars))[0]
    total = 0.0
    for equation in jaxpr.eqns:
        name, params = equation.primitive.name, equation.params
        if name == "dot_general":
            contracted = math.prod(
                equation.invars[0].aval.shape[axis] for axis in params["dimension_numbers"][0][0]
            )
            total += 2 * contracted * equation.outvars[0].aval.size
        elif name == "conv_general_dilated":
            kernel = equation.invars[1].aval
            per_output = kernel.size / kernel.shape[params["dimension_numbers"].rhs_spec[0]]
            total += 2 * equation.outvars[0].aval.size * per_output / math.prod(params["lhs_dilation"])
        else:
            total += params.get("length", 1) * sum(map(count_flops, jaxprs_in_params(params)))
    return total
