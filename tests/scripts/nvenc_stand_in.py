"""Builds a stand-in for NVENC's driver and, on a machine with no GPU, one for CUDA's."""

import re
import subprocess
import unittest
from pathlib import Path

# FFmpeg gets a context, and the library finds a driver too old to use. All else succeeds and does nothing.
CUDA = """
int cuDevicePrimaryCtxRetain (void **context) { *context = context; return 0; }
int cuDevicePrimaryCtxGetState (int gpu, int *flags, int *is_active) { return *flags = *is_active = 0; }
int cuDriverGetVersion (int *version) { return *version = 0; }
"""


def has_gpu() -> bool:
    return Path("/dev/nvidiactl").exists()


def cuda_functions(program: Path) -> set[str]:
    """Those that its FFmpeg looks up."""
    libraries = subprocess.run(["ldd", program], check=True, capture_output=True, text=True).stdout
    path = re.findall(r"=> (\S*libavutil\S*)", libraries)[0]
    return {name.decode() for name in re.findall(rb"(?<=\0)cu[A-Z]\w+(?=\0)", Path(path).read_bytes())}


def build(folder: Path, program: Path) -> None:
    """Into a folder for LD_LIBRARY_PATH."""
    flags = subprocess.run(["pkg-config", "--cflags", "--libs", "ffnvcodec", "x264"], capture_output=True, text=True)
    if flags.returncode:
        raise unittest.SkipTest("the headers of NVENC and x264 were not found")
    compiler = ["cc", "-shared", "-fPIC", "-o"]
    source = Path(__file__).with_name("nvenc-encoder.c")
    subprocess.run([*compiler, folder / "libnvidia-encode.so.1", source, "-ldl", *flags.stdout.split()], check=True)
    if not has_gpu():
        rest = "".join(
            f"int {name} (void) {{ return 0; }}\n" for name in cuda_functions(program) if f"{name} " not in CUDA
        )
        subprocess.run([*compiler, folder / "libcuda.so.1", "-xc", "-"], input=CUDA + rest, text=True, check=True)
