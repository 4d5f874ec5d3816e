// A kernel loads from and stores to another PE's device heap, through shmem_ptr. It needs a real GPU.
#include <shmemx.h>

#include <cstdio>

__global__ void add_to(long* word, long amount) {
    *word += amount;
}

int main() {
    shmem_init();
    const int me = shmem_my_pe();
    const int next = (me + 1) % shmem_n_pes();
    auto* const word = static_cast<long*>(shmemx_malloc_device(sizeof(long)));
    if (word == nullptr) {
        return 1;
    }
    shmem_long_p(word, 100 * me, me);
    shmem_barrier_all();
    auto* const theirs = static_cast<long*>(shmem_ptr(word, next));
    static int my_gpu;
    cudaGetDevice(&my_gpu);
    shmem_barrier_all();
    const int their_gpu = shmem_int_g(&my_gpu, next);
    if (int has_access = 0; their_gpu != my_gpu &&
                            cudaDeviceCanAccessPeer(&has_access, my_gpu, their_gpu) == cudaSuccess &&
                            has_access == 0) {
        std::puts("Skipped: the PEs' GPUs have no peer access.");
        shmem_global_exit(0);
    }
    add_to<<<1, 1>>>(theirs, 1 + me);
    const cudaError_t status = cudaDeviceSynchronize();
    shmem_barrier_all();
    const long found = shmem_long_g(word, next);
    if (status != cudaSuccess || found != 100 * next + 1 + me) {
        std::printf("PE %d finds %ld: %s\n", me, found, cudaGetErrorString(status));
        shmem_global_exit(1);
    }

    // Managed memory serves where the CPU stores a result.
    static long counter = 7;
    long* managed = nullptr;
    cudaMallocManaged(&managed, sizeof *managed);
    shmem_long_atomic_fetch_nbi(managed, &counter, next);
    shmem_quiet();
    if (*managed != 7) {
        std::printf("PE %d fetches %ld into managed memory\n", me, *managed);
        shmem_global_exit(1);
    }
    cudaFree(managed);
    shmemx_free_device(word);
    shmem_finalize();
}
