#include "device/policy.hpp"
#include "fabric/ucx/capabilities.hpp"
#include "harness/catch.hpp"
#include "job/pci.hpp"

using namespace isoshmem;
using namespace isoshmem::device;

TEST_CASE("PEs spread over the GPUs of their own socket, however they are numbered", "[policy]") {
    const std::vector<Surroundings> gpus{{0x0f, 0xff}, {0x0f, 0xff}, {0xf0, 0xff}, {0xf0, 0xff}};
    const auto choices = [&](const std::vector<CpuSet>& pes) {
        std::string text;
        for (std::size_t count = 1; count <= pes.size(); ++count) {
            text += std::to_string(nearest_device(gpus, std::span(pes).first(count)));
        }
        return text;
    };
    CHECK(choices({0x03, 0x0c, 0x30, 0xc0}) == "0123");
    CHECK(choices({0x01, 0x10, 0x02, 0x20, 0x04}) == "02130");
    CHECK(choices({0xff, 0xff, 0xff, 0xff, 0xff}) == "01230");
    CHECK(choices({0x78, 0x100}) == "20");
}

TEST_CASE("the device heap is a quarter of a PE's share, or the first block", "[policy]") {
    CHECK(default_heap_size(80 * gib, 1, 1) == 20 * gib);
    CHECK(default_heap_size(80 * gib, 4, gib) == 5 * gib);
    CHECK(default_heap_size(80 * gib, 1, 60 * gib + 1) == 60 * gib + 2 * mib);
    CHECK(default_heap_size(0, 1, SIZE_MAX) == max_segment_size);
}

TEST_CASE("the kernel's obstacles to GPUDirect are named, but left for UCX to judge", "[policy]") {
    CHECK(GpuDirectFacts{}.obstacles().empty());
    CHECK(GpuDirectFacts{.has_peer_memory = false}.obstacles().empty());
    CHECK(GpuDirectFacts{.has_dma_buf = false}.obstacles().empty());
    const GpuDirectFacts facts{.has_peer_memory = false, .has_dma_buf = false, .iommu_translates = true};
    CHECK(facts.is_worth_trying());
    REQUIRE(facts.obstacles().size() == 2);
    CHECK(facts.obstacles()[0].find("nvidia-peermem") != std::string::npos);
    CHECK(facts.obstacles()[1].find("iommu=pt") != std::string::npos);
    CHECK_FALSE(GpuDirectFacts{.ucx_has_cuda = false}.is_worth_trying());
    CHECK_FALSE(GpuDirectFacts{.ucx_is_recent = false}.is_worth_trying());
}

TEST_CASE("device memory counts as registered only on an RDMA NIC", "[policy]") {
    const Resources with_nic{"tcp/eth0", "cuda_copy/cuda", "rc_mlx5/mlx5_10:1"};
    CHECK(memory_is_on_rdma_nic("#\n#  registered on: cuda_cpy mlx5_10 \n#\n", with_nic));
    CHECK_FALSE(memory_is_on_rdma_nic("#  registered on: cuda_cpy cuda_ipc mlx5_1 \n", with_nic));
    CHECK_FALSE(memory_is_on_rdma_nic("", with_nic));
}
