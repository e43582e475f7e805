/* This imitates the CUDA toolkit's stub library, whose calls all return CUDA_ERROR_STUB_LIBRARY. */
int cuDriverGetVersion(int* version) { return 34; }
int cuInit(unsigned flags) { return 34; }
