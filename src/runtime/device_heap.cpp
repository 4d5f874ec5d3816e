#include "runtime/device_heap.hpp"

#include "collectives/collectives.hpp"
#include "runtime/device_paths.hpp"

namespace isoshmem {
namespace {

constexpr auto device_signature = Signature::Kind::device_heap;

// As cudaMalloc promises.
constexpr std::size_t device_alignment = 256;

/// What a PE tells all others before any has taken memory.
struct GpuInfo {
    std::uint64_t gpu; ///< equal for PEs that share one
    std::size_t free_memory;
    std::size_t request;
};

/// What it tells them about its heap. Its key follows.
struct HeapInfo {
    std::uintptr_t base;
    cuda::IpcHandle handle;
    bool has_handle;
    std::array<std::byte, 7> padding{};
};

/// The lowest PE for which something holds, or n_pes; the greatest of some size; and the facts of that PE, or
/// else of PE 0.
struct LowestPe {
    std::size_t size;
    int pe;
    device::GpuDirectFacts facts;
    std::byte padding{};

    static LowestPe merged(LowestPe left, LowestPe right) {
        LowestPe lower = left.pe <= right.pe ? left : right;
        lower.size = std::max(left.size, right.size);
        return lower;
    }
};

LowestPe lowest_pe_where(Group& world, bool holds, std::size_t size = 0, device::GpuDirectFacts facts = {}) {
    return reduce_value(world, device_signature, LowestPe{size, holds ? world.rank() : world.size(), facts});
}

} // namespace

void* DeviceHeap::allocate(std::size_t size) {
    if (size == 0 || (!blocks_ && !make(size))) {
        return nullptr;
    }
    return blocks_ ? blocks_->allocate(size, device_alignment, BlockUse::any) : nullptr;
}

void DeviceHeap::free(void* block) {
    if (!blocks_) {
        fail("ptr {} is not in the device heap, of which there is none. Pass a pointer that "
             "shmemx_malloc_device returned.",
             block);
    }
    blocks_->free(block);
}

void DeviceHeap::close_peers_heaps() {
    peers_heaps_.clear();
}

// Of the PEs on which it throws an Error, the lowest says why, unless it has just said the same.
bool DeviceHeap::succeeds_everywhere(const std::function<void()>& step, std::string_view remedy) {
    std::string complaint;
    try {
        step();
    } catch (const Error& error) {
        complaint = fmt::format("{}. Returning NULL on all PEs. {}", error.what(), remedy);
    }
    const int failed = lowest_pe_where(world_, !complaint.empty()).pe;
    if (failed == world_.rank() && complaint != std::exchange(last_complaint_, complaint)) {
        report(complaint);
    }
    return failed == world_.size();
}

bool DeviceHeap::make(std::size_t first_request) {
    world_.context().complete_indirect_operations(); // even one that fails is a barrier
    const std::optional<std::size_t> size = agree_on_size(first_request);
    std::unique_ptr<Own> own;
    const auto take_memory = [&] {
        own = std::make_unique<Own>(job_.transport->gpu.gpu(), size.value_or(0));
        if (job_.network() != nullptr) {
            own->staging.emplace(job_.transport->gpu.gpu(), own->stream, job_.transport->gpu.piece_size());
        }
    };
    if (!size ||
        !succeeds_everywhere(
            take_memory,
            "Free some of the GPU's memory, or ask for less; SHMEM_DEVICE_SIZE sets the heap's size.")) {
        return false;
    }
    if (job_.network() != nullptr) {
        job_.transport->gpu
            .packets(); // pinning may wait for running kernels, so not in the middle of a transfer
    }
    own_ = std::move(own);
    open_peers(*own_);
    blocks_.emplace(own_->bytes, own_->bytes.size(), std::nullopt,
                    heap_barrier(world_, Signature::Kind::device_heap));
    return true;
}

std::optional<std::size_t> DeviceHeap::agree_on_size(std::size_t first_request) {
    GpuInfo mine{};
    const auto open_gpu = [&] {
        const device::Gpu& gpu = job_.transport->gpu.gpu();
        mine = {mix_hash(machine_key(), gpu.bus_id()), gpu.free_memory(), first_request};
    };
    if (!succeeds_everywhere(open_gpu, "Every PE needs a GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES.")) {
        return std::nullopt;
    }
    if (job_.settings.device_size) {
        return round_up(*job_.settings.device_size, device_alignment);
    }
    std::vector<GpuInfo> infos(static_cast<std::size_t>(world_.size()));
    world_.run(allgather(world_, device_signature, std::as_writable_bytes(std::span(infos)).data(),
                         reinterpret_cast<const std::byte*>(&mine), sizeof mine));
    std::unordered_map<std::uint64_t, std::size_t> users;
    for (const GpuInfo& info : infos) {
        ++users[info.gpu];
    }
    // Requests that differ are found out by the allocation itself.
    std::size_t size = SIZE_MAX;
    for (const GpuInfo& info : infos) {
        size = std::min(size,
                        device::default_heap_size(info.free_memory, users[info.gpu], infos.front().request));
    }
    return size;
}

void DeviceHeap::open_peers(Own& own) {
    const device::Gpu& gpu = job_.transport->gpu.gpu();
    const device::Gpu::Scope scope(gpu); // for the fabric
    DevicePaths paths(job_, own.bytes);
    own.registration = paths.try_gpudirect();
    std::vector<std::byte> key = own.registration.packed_key;
    const LowestPe keyless = lowest_pe_where(world_, key.empty(), key.size(), paths.facts());
    const bool has_keys = keyless.pe == world_.size();
    if (!has_keys && !key.empty()) {
        job_.registry()->withdraw(std::exchange(own.registration, {}));
    }
    key.resize(has_keys ? keyless.size : 0);

    const std::optional<cuda::IpcHandle> handle =
        job_.layout->local_pes().size() > 1 ? gpu.export_memory(own.bytes.data()) : std::nullopt;
    const HeapInfo mine{reinterpret_cast<std::uintptr_t>(own.bytes.data()),
                        handle.value_or(cuda::IpcHandle{}), handle.has_value()};
    DeviceSegment& segment =
        segment_.emplace(DeviceSegment{own.bytes, &own.stream, {world_.members(), !has_keys, {}}});
    segment.opened[world_.rank()] = own.bytes.data();
    const std::vector<HeapInfo> infos =
        allgather_with_keys(world_, device_signature, mine, key, segment.peers.keys);
    for (const HeapInfo& info : infos) {
        segment.peers.parts.push_back({info.base, own.bytes.size()});
    }
    for (const int peer : job_.layout->local_pes()) {
        const HeapInfo& info = infos[static_cast<std::size_t>(peer)];
        if (auto heap = peer != world_.rank() && info.has_handle ? gpu.import_memory(info.handle) : nullptr) {
            segment.opened[peer] = peers_heaps_.emplace_back(std::move(heap)).get();
        }
    }
    const int without_ipc =
        lowest_pe_where(world_, segment.opened.size() != job_.layout->local_pes().size()).pe;

    // Nobody sends a request before the barrier of the first allocation.
    if (without_ipc != world_.size()) {
        windows_.serve_mailbox();
    }
    if (job_.network() != nullptr && own.staging) {
        job_.network()->server().set_staging(&*own.staging);
    }
    job_.segments().set_device(&segment);
    paths.print(world_.context(), without_ipc, keyless.pe, keyless.facts);
}

} // namespace isoshmem
