// Marks an executable as the static CUDA runtime does.
__attribute__((used)) static const char error_name[] = "cudaErrorInsufficientDriver";
