#include "local/arenas.hpp"

#include <array>
#include <cstring>

namespace isoshmem::local {
namespace {

// What an arena takes at a time is lost to the others, so it stays small.
constexpr std::size_t largest_growth = 2 * mib;

std::optional<unsigned> create(const char* name) {
    unsigned index = 0;
    std::size_t size = sizeof index;
    return mallctl(name, &index, &size, nullptr, 0) == 0 ? std::optional(index) : std::nullopt;
}

template <class T>
bool set(const std::string& name, T value) {
    std::array<T, 1> argument{value};
    return mallctl(name.c_str(), nullptr, nullptr, &argument, sizeof argument) == 0;
}

} // namespace

// A hook that is null declines: extents are never returned or decommitted. The others give false for success.
Arenas::Arenas(Ranges& ranges) {
    hooks_.ranges = &ranges;
    hooks_.alloc = [](extent_hooks_t* self, void* wanted, std::size_t size, std::size_t alignment, bool* zero,
                      bool* committed, unsigned) noexcept -> void* {
        std::byte* const start =
            wanted == nullptr ? static_cast<Hooks*>(self)->ranges->take(size, alignment) : nullptr;
        if (start != nullptr && *zero) {
            std::memset(start, 0, size);
        }
        *committed = true;
        return start;
    };
    hooks_.purge_forced = [](extent_hooks_t* self, void* extent, std::size_t, std::size_t offset,
                             std::size_t size, unsigned) noexcept {
        return !static_cast<Hooks*>(self)->ranges->purge({static_cast<std::byte*>(extent) + offset, size});
    };
    hooks_.split = [](extent_hooks_t*, void*, std::size_t, std::size_t, std::size_t, bool, unsigned) {
        return false;
    };
    hooks_.merge = [](extent_hooks_t*, void*, std::size_t, void*, std::size_t, bool, unsigned) {
        return false;
    };
}

Arenas::~Arenas() {
    for (const unsigned cache : caches_) {
        set("tcache.destroy", cache);
    }
    for (const unsigned arena : arenas_) {
        mallctl(fmt::format("arena.{}.destroy", arena).c_str(), nullptr, nullptr, nullptr, 0);
    }
}

Arenas::Seat Arenas::take_seat() {
    const std::scoped_lock lock(mutex_);
    const std::size_t turn = seats_taken_ % most_arenas;
    if (turn == arenas_.size()) {
        // Hooks that are set after creation serve the blocks only, and not the arena's bookkeeping.
        const std::optional<unsigned> arena = create("arenas.create");
        if (!arena || !set<extent_hooks_t*>(fmt::format("arena.{}.extent_hooks", *arena), &hooks_)) {
            fail(
                "jemalloc cannot create an arena. Check the limits on memory and address space (ulimit -v).");
        }
        set(fmt::format("arena.{}.retain_grow_limit", *arena), largest_growth);
        arenas_.push_back(*arena);
    }
    ++seats_taken_;
    Seat seat{MALLOCX_ARENA(arenas_[turn])};
    if (const std::optional<unsigned> cache = create("tcache.create")) {
        seat.cache = MALLOCX_TCACHE(static_cast<int>(caches_.emplace_back(*cache)));
    }
    return seat;
}

void Arenas::leave_seat(Seat seat) {
    const std::scoped_lock lock(mutex_);
    const auto cache = std::ranges::find_if(
        caches_, [&](unsigned index) { return MALLOCX_TCACHE(static_cast<int>(index)) == seat.cache; });
    if (cache != caches_.end()) {
        set("tcache.destroy", *cache);
        caches_.erase(cache);
    }
}

void* Arenas::allocate_anywhere(std::size_t size, int alignment_flag) {
    const std::scoped_lock lock(mutex_);
    void* block = nullptr;
    for (auto arena = arenas_.begin(); block == nullptr && arena != arenas_.end(); ++arena) {
        block = allocate({MALLOCX_ARENA(*arena)}, size, alignment_flag);
    }
    return block;
}

} // namespace isoshmem::local
