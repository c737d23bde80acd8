//! Runs Pentad's CUDA kernels on the host, for its tests.
