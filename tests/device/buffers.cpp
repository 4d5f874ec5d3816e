#include "device/buffers.hpp"

namespace isoshmem::test {
namespace {

std::optional<device::Gpu> opened_gpu;

const device::Gpu& gpu() {
    return opened_gpu ? *opened_gpu : opened_gpu.emplace(std::vector{cpus_of(0)});
}

void copy(std::byte* to, const std::byte* from, std::size_t size) {
    if (static const auto backing = from_stand_in<decltype(stand_in_backing)>("stand_in_backing");
        backing != nullptr) {
        std::copy_n(static_cast<const std::byte*>(backing(from)), size, static_cast<std::byte*>(backing(to)));
    } else if (size != 0) {
        device::Stream(gpu()).copy(to, 0, from, 0, {size, 1});
    }
}

} // namespace

void plug_in_nic() {
    if (const char* const library = std::getenv("STAND_IN_NIC_LIBRARY")) {
        expect(dlopen(library, RTLD_NOW) != nullptr, "the stand-in NIC loads");
    }
}

GpuJob::GpuJob() {
    plug_in_nic();
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    expect(shmemx_device_count() != 0, "the library finds a GPU");
    expect_layout(cross_mapped_segments);
    shmemx_free_device(shmemx_malloc_device(1)); // which chooses the GPU and makes it current
    gpu();
}

GpuJob::~GpuJob() {
    shmem_finalize();
    opened_gpu.reset();
    expect(driver_counts().value_or(stand_in::Counts{}).resources == 0,
           "finalize gives back all that the driver gave");
}

std::optional<stand_in::Counts> driver_counts() {
    static const auto count = from_stand_in<decltype(stand_in_count)>("stand_in_count");
    std::optional<stand_in::Counts> counts;
    if (count != nullptr) {
        count(&counts.emplace());
    }
    return counts;
}

Buffer::Buffer(std::size_t size, Memory memory) : memory_(memory) {
    if (memory == Memory::host) {
        host_.resize(size);
        data_ = host_.data();
    } else if (memory == Memory::device) {
        data_ = gpu().allocate(size).release();
    } else if (memory == Memory::device_heap) {
        data_ = static_cast<std::byte*>(shmemx_malloc_device(size));
    } else {
        data_ =
            symmetric_.emplace(size, memory == Memory::heap ? Segment::heap : Segment::window).bytes().data();
    }
    expect(data_ != nullptr, "there is room");
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has opened the GPU
Buffer::~Buffer() {
    if (memory_ == Memory::device) {
        gpu().call(&cuda::Driver::free, cuda::address_of(data_));
    } else if (memory_ == Memory::device_heap) {
        shmemx_free_device(data_);
    }
}

const char* Buffer::name() const {
    constexpr std::array names{"private memory", "the heap", "a window", "private device memory",
                               "the device heap"};
    return names.at(static_cast<std::size_t>(memory_));
}

void store(std::byte* to, const Bytes& bytes) {
    copy(to, bytes.data(), bytes.size());
}

Bytes load(const std::byte* from, std::size_t size) {
    Bytes bytes(size);
    copy(bytes.data(), from, size);
    return bytes;
}

Bytes pattern(std::size_t size, std::uint64_t key) {
    Bytes bytes(size);
    fill(bytes, key);
    return bytes;
}

} // namespace isoshmem::test
