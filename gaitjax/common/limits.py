"""The largest inputs accepted. Each is well above what the benchmarks hold."""

MAX_FRAMES = 10_000  # In one sequence.
MAX_FRAME_SIDE = 4096  # Pixels. OU-MVLP's frames are 1280 wide.
MAX_ARRAY_BYTES = 4 * 2**30  # Of an .npz or a pickle, which is read whole.
MAX_UNPACKED_BYTES = 16 * 2**20  # Of a walk's masks while it is cleaned. The rest are held compressed.
MAX_POSE_FILE_BYTES = 256 * 2**20  # Of one sequence's text or JSON.
