#include "runtime/device_heap.hpp"

#include "collectives/collectives.hpp"
#include "runtime/device_paths.hpp"

namespace isoshmem {
namespace {

constexpr auto device_signature = Signature::Kind::device_heap;

// As cudaMalloc promises.
constexpr std::size_t device_alignment = 256;

/// What a PE tells all others before any has taken memory.
struct GpuCard {
    std::uint64_t gpu; ///< equal for PEs that share one
    std::size_t free_memory;
    std::size_t request;
};

/// What it tells them about its heap. Its key follows.
struct HeapCard {
    std::uintptr_t base;
    cuda::IpcHandle handle;
    bool has_handle;
    std::array<std::byte, 7> padding{};
};

/// The lowest PE for which something holds, or n_pes; the greatest of some size; and the facts of that PE, or
/// else of PE 0.
struct Verdict {
    std::size_t size;
    int pe;
    device::GpuDirectFacts facts;
    std::byte padding{};

    static Verdict merged(Verdict left, Verdict right) {
        Verdict lower = left.pe <= right.pe ? left : right;
        lower.size = std::max(left.size, right.size);
        return lower;
    }
};

Verdict lowest_pe_where(Group& world, bool holds, std::size_t size = 0, device::GpuDirectFacts facts = {}) {
    return reduce_value(world, device_signature, Verdict{size, holds ? world.rank() : world.size(), facts});
}

} // namespace

void* DeviceHeap::allocate(std::size_t size) {
    if (size == 0 || (!blocks_ && !make(size))) {
        return nullptr;
    }
    return blocks_ ? blocks_->allocate(size, device_alignment, SymmetricHeap::Fill::anything) : nullptr;
}

void DeviceHeap::free(void* block) {
    if (!blocks_) {
        fail("ptr {} is not in the device heap, of which there is none. Pass a pointer that "
             "shmemx_malloc_device returned.",
             block);
    }
    blocks_->free(block);
}

void DeviceHeap::close_mates_heaps() {
    mates_heaps_.clear();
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
        own = std::make_unique<Own>(job_.gpu->gpu(), size.value_or(0));
        if (job_.network) {
            own->dock.emplace(job_.gpu->gpu(), own->stream, job_.gpu->piece_size());
        }
    };
    if (!size ||
        !succeeds_everywhere(
            take_memory,
            "Free some of the GPU's memory, or ask for less; SHMEM_DEVICE_SIZE sets the heap's size.")) {
        return false;
    }
    if (job_.network) {
        job_.gpu->packets(); // pinning may wait for running kernels, so not in the middle of a transfer
    }
    own_ = std::move(own);
    open_peers(*own_);
    blocks_.emplace(own_->bytes, own_->bytes.size(), std::nullopt, world_);
    return true;
}

std::optional<std::size_t> DeviceHeap::agree_on_size(std::size_t first_request) {
    GpuCard mine{};
    const auto open_gpu = [&] {
        const device::Gpu& gpu = job_.gpu->gpu();
        mine = {mix_hash(machine_key(), gpu.bus_id()), gpu.free_memory(), first_request};
    };
    if (!succeeds_everywhere(open_gpu, "Every PE needs a GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES.")) {
        return std::nullopt;
    }
    if (job_.settings.device_size) {
        return round_up(*job_.settings.device_size, device_alignment);
    }
    std::vector<GpuCard> cards(static_cast<std::size_t>(world_.size()));
    allgather(world_, device_signature, std::as_writable_bytes(std::span(cards)).data(),
              reinterpret_cast<const std::byte*>(&mine), sizeof mine);
    std::unordered_map<std::uint64_t, std::size_t> users;
    for (const GpuCard& card : cards) {
        ++users[card.gpu];
    }
    // Requests that differ are found out by the allocation itself.
    std::size_t size = SIZE_MAX;
    for (const GpuCard& card : cards) {
        size = std::min(size,
                        device::default_heap_size(card.free_memory, users[card.gpu], cards.front().request));
    }
    return size;
}

void DeviceHeap::open_peers(Own& own) {
    const device::Gpu& gpu = job_.gpu->gpu();
    const device::Gpu::Scope scope(gpu); // for UCX
    DevicePaths paths(job_, own.bytes);
    own.registration = paths.try_gpudirect();
    std::vector<std::byte> key = own.registration.packed_key();
    const Verdict keyless = lowest_pe_where(world_, key.empty(), key.size(), paths.facts());
    const bool has_keys = keyless.pe == world_.size();
    if (!has_keys && !key.empty()) {
        job_.registry()->withdraw(std::exchange(own.registration, {}));
    }
    key.resize(has_keys ? keyless.size : 0);

    const std::optional<cuda::IpcHandle> handle =
        job_.layout->node_mates().size() > 1 ? gpu.export_memory(own.bytes.data()) : std::nullopt;
    const HeapCard mine{reinterpret_cast<std::uintptr_t>(own.bytes.data()),
                        handle.value_or(cuda::IpcHandle{}), handle.has_value()};
    DeviceSegment& segment =
        segment_.emplace(DeviceSegment{own.bytes, &own.stream, {world_.members(), !has_keys, {}}});
    segment.opened[world_.rank()] = own.bytes.data();
    const std::vector<HeapCard> cards =
        allgather_with_keys(world_, device_signature, mine, key, segment.peers.keys);
    for (const HeapCard& card : cards) {
        segment.peers.parts.push_back({card.base, own.bytes.size()});
    }
    for (const int mate : job_.layout->node_mates()) {
        const HeapCard& card = cards[static_cast<std::size_t>(mate)];
        if (auto heap = mate != world_.rank() && card.has_handle ? gpu.import_memory(card.handle) : nullptr) {
            segment.opened[mate] = mates_heaps_.emplace_back(std::move(heap)).get();
        }
    }
    const int without_ipc =
        lowest_pe_where(world_, segment.opened.size() != job_.layout->node_mates().size()).pe;

    // Nobody sends a request before the barrier of the first allocation.
    if (without_ipc != world_.size()) {
        windows_.start_mail_server();
    }
    if (job_.network && own.dock) {
        job_.network->server().set_dock(&*own.dock);
    }
    job_.segments().set_device(&segment);
    paths.print(world_.context(), without_ipc, keyless.pe, keyless.facts);
}

} // namespace isoshmem
