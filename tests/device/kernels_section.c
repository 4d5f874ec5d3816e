// Marks an executable as nvcc's link step does.
__attribute__((section(".nvFatBinSegment"), used)) static const char kernels[8] = {1};
