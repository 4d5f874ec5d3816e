// A program with no kernel, linked with the static CUDA runtime, puts from a cudaMalloc buffer. It needs a
// real GPU.
#include <cuda_runtime_api.h>
#include <shmem.h>

int main() {
    static long received;
    shmem_init();
    const long sent = 5;
    void* on_gpu = nullptr;
    if (cudaMalloc(&on_gpu, sizeof sent) != cudaSuccess ||
        cudaMemcpy(on_gpu, &sent, sizeof sent, cudaMemcpyHostToDevice) != cudaSuccess ||
        cudaDeviceSynchronize() != cudaSuccess) {
        return 1;
    }
    shmem_putmem(&received, on_gpu, sizeof sent, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    shmem_finalize();
    return received == sent ? 0 : 1;
}
