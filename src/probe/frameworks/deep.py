"""Imports the framework named in argv, and runs a matrix product and a convolution on the GPU.

The first argument is a temporary folder, which stands in for the home folder.
After --import, it only imports the modules that are named.
"""

import sys

# The empty entry is the current folder.
sys.path[:] = [entry for entry in sys.path if entry]

import importlib  # noqa: E402
import os  # noqa: E402
from typing import Any, Iterator, Tuple  # noqa: E402

ON_CPU = 3
# With inputs of ones: an 8x8 product, and a 3x3 filter over an 8x8 image.
PRODUCT_SUM = 8 * 8 * 8
CONVOLUTION_SUM = 6 * 6 * 9
# A library writes where one of these says, and else below the home folder.
CACHE_VARIABLES = [
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "TORCH_HOME",
    "TORCH_EXTENSIONS_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_HOME",
    "TRITON_CACHE_DIR",
    "JAX_COMPILATION_CACHE_DIR",
    "KERAS_HOME",
    "CUPY_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "HF_HOME",
    "VLLM_CACHE_ROOT",
    "VLLM_CONFIG_ROOT",
    "FLASHINFER_WORKSPACE_BASE",
    "MPLCONFIGDIR",
]

Sums = Iterator[float]


def stage(name: str) -> None:
    os.write(1, ("\n@stage " + name + "\n").encode())


def move_home(folder: str) -> None:
    """Only once Python has started, because it finds the user's own packages by the real one."""
    # CuPy loads its cuDNN and NCCL from there.
    libraries = os.path.expanduser("~/.cupy/cuda_lib")  # noqa: PTH111
    os.environ.setdefault("CUPY_CUDA_LIB_PATH", libraries)
    os.environ["USERPROFILE" if os.name == "nt" else "HOME"] = folder
    for name in CACHE_VARIABLES:
        os.environ[name] = folder


def need_gpu(on_gpu: bool) -> None:
    if not on_gpu:
        sys.exit(ON_CPU)


def torch(torch: Any) -> Sums:
    need_gpu(torch.version.cuda is not None)
    ones = torch.ones(1, 1, 8, 8, device="cuda")
    yield float((ones @ ones).sum())
    yield float(torch.nn.functional.conv2d(ones, ones[:, :, :3, :3]).sum())


def triton(_: Any) -> Sums:
    """Only imported: compiling a kernel would write to Triton's cache."""
    return iter(())


def tensorflow(tf: Any) -> Sums:
    need_gpu(bool(tf.config.list_physical_devices("GPU")))
    tf.config.set_soft_device_placement(False)
    with tf.device("/GPU:0"):
        yield float(tf.reduce_sum(tf.matmul(tf.ones((8, 8)), tf.ones((8, 8)))))
        image, kernel = tf.ones((1, 8, 8, 1)), tf.ones((3, 3, 1, 1))
        yield float(tf.reduce_sum(tf.nn.conv2d(image, kernel, 1, "VALID")))


def jax(jax: Any) -> Sums:
    need_gpu(jax.default_backend() == "gpu")
    ones = jax.numpy.ones((1, 1, 8, 8))
    yield float((ones @ ones).sum())
    yield float(jax.lax.conv(ones, ones[:, :, :3, :3], (1, 1), "VALID").sum())


def cupy(cupy: Any) -> Sums:
    ones = cupy.ones((8, 8), dtype="float32")
    yield float((ones @ ones).sum())
    ndimage = importlib.import_module("cupyx.scipy.ndimage")
    yield float(ndimage.convolve(ones, ones[:3, :3])[1:-1, 1:-1].sum())


def onnx_model(operator: bytes) -> bytes:
    """A one-node model in protobuf's wire format, so that the onnx package is not needed."""

    def field(number: int, body: bytes) -> bytes:
        return bytes([number << 3 | 2, len(body)]) + body

    def floats(name: bytes) -> bytes:
        return field(1, name) + field(2, field(1, b"\x08\x01"))

    node = field(1, b"a") + field(1, b"b") + field(2, b"c") + field(4, operator)
    ports = field(11, floats(b"a")) + field(11, floats(b"b")) + field(12, floats(b"c"))
    graph = field(1, node) + field(2, b"g") + ports
    return b"\x08\x06" + field(7, graph) + field(8, b"\x10\x0b")


def onnxruntime(runtime: Any) -> Sums:
    numpy = importlib.import_module("numpy")
    provider = "CUDAExecutionProvider"
    operations: Tuple[Tuple[bytes, int], ...] = ((b"MatMul", 8), (b"Conv", 3))
    for operator, side in operations:
        session = runtime.InferenceSession(onnx_model(operator), providers=[provider])
        need_gpu(provider in session.get_providers())
        session.disable_fallback()
        a, b = (numpy.ones((1, 1, size, size), "float32") for size in (8, side))
        yield float(session.run(None, {"a": a, "b": b})[0].sum())


def main(name: str) -> None:
    stage("import " + name)
    sums = globals()[name](importlib.import_module(name))
    for operation, expected in (("matrix product", PRODUCT_SUM), ("convolution", CONVOLUTION_SUM)):
        stage("the " + operation)
        got = next(sums, expected)
        if abs(got - expected) > 0.5:
            sys.exit(f"the result is {got}, not {expected}")


move_home(sys.argv.pop(1))
if sys.argv[1] == "--import":
    for module in sys.argv[2:]:
        stage("import " + module)
        importlib.import_module(module)
else:
    main(sys.argv[1])
