/* UCX's CUDA module does not load without a libnvidia-ml.so.1 that exports this. */
const char *nvmlErrorString(int error) { return error == 0 ? "success" : "NVML is not emulated"; }
