// The interface between libshmem.so and the hooks that `oshcc --races` links into a program. It is ABI.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace isoshmem::races {

enum class ProgramAccess : int {
    load,
    store,
    flag_load, ///< volatile or atomic
    volatile_store,
    atomic_store,
    atomic_update,
};

struct Hooks {
    static constexpr unsigned granule_bits = 20;
    static constexpr std::size_t granules = std::size_t{1} << 20;

    static std::size_t granule_of(const volatile void* address) {
        return (reinterpret_cast<std::uintptr_t>(address) >> granule_bits) % granules;
    }

    /// Not 0 for a granule that may hold symmetric memory, or the buffer of an unfinished call. All other
    /// accesses end at this table.
    std::uint8_t watched[granules];

    std::atomic_ref<std::uint8_t> marks(std::size_t granule) { return std::atomic_ref(watched[granule]); }

    /// Comes before the access. `site` is the hook's return address, and `callers` a hash of those above it.
    using Notify = void (*)(const volatile void* address, std::size_t size, ProgramAccess access,
                            const void* site, std::uint64_t callers);
    std::atomic<Notify> notify;

    std::atomic<bool> is_instrumented;
};

} // namespace isoshmem::races

extern "C" [[gnu::visibility("default")]] isoshmem::races::Hooks isoshmem_races_v1;
