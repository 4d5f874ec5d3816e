// Address translation: from a local address to a segment and an offset, and from those to a peer's mapping.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace isoshmem {

enum class Segment : std::uint16_t {
    heap,
    statics,
    control,   ///< the library's own flags; no address of the program's leads here
    constants, ///< the executable's read-only data: every PE's copy is the same, so ours stands for all
};

constexpr std::size_t segment_count = 4;

constexpr std::size_t index_of(Segment segment) {
    return static_cast<std::size_t>(segment);
}

struct Location {
    Segment segment;
    std::size_t offset;

    Location operator+(std::integral auto bytes) const {
        return {segment, offset + static_cast<std::size_t>(bytes)};
    }
};

enum class Access { read, write };

class Segments {
public:
    explicit Segments(int n_pes = 1) : peers_(static_cast<std::size_t>(n_pes)) {}

    void set_local(Segment segment, std::span<std::byte> bytes) { local_[index_of(segment)] = bytes; }
    void set_mapped(Segment segment, int pe, std::byte* base) { peer(pe).bases[index_of(segment)] = base; }

    /// Until note_mapped, this PE's addresses have nothing behind them, and their first use calls the mapper.
    /// Mapping all mates at once would make start-up quadratic in the PEs of a node.
    void defer_mapping(int pe) { peer(pe).deferred = true; }
    void set_mapper(std::function<void(int pe)> mapper) { mapper_ = std::move(mapper); }

    // The release pairs with the acquire.
    void note_mapped(int pe) { peer(pe).deferred.store(false, std::memory_order_release); }
    bool is_deferred(int pe) const { return peer(pe).deferred.load(std::memory_order_acquire); }

    /// Where pe's copy of a segment is or will be mapped, or null.
    std::byte* base(Segment segment, int pe) const { return peer(pe).bases[index_of(segment)]; }

    /// Records why static data is not symmetric in this job.
    void note_other_executable(int pe) { other_executable_ = pe; }

    std::span<std::byte> local(Segment segment) const { return local_[index_of(segment)]; }
    std::byte* local(Location location) const { return local(location.segment).data() + location.offset; }

    /// Where pe's copy is mapped here, or null.
    std::byte* mapped(Location location, int pe) const {
        if (location.segment == Segment::constants) [[unlikely]] {
            return local(location);
        }
        std::byte* const start = base(location.segment, pe);
        if (start == nullptr) {
            return nullptr;
        }
        if (is_deferred(pe)) [[unlikely]] {
            mapper_(pe);
        }
        return start + location.offset;
    }

    std::optional<Location> find(const void* address, std::size_t bytes, Access access) const {
        for (const Segment segment : {Segment::heap, Segment::statics, Segment::constants}) {
            const std::span<std::byte> range = local(segment);
            const std::size_t offset = offset_in(range, address);
            if (offset < range.size() && bytes <= range.size() - offset &&
                (segment != Segment::constants || access == Access::read)) {
                return Location{segment, offset};
            }
        }
        return std::nullopt;
    }

    /// As find, but throws an Error that says what the argument called `name` points to instead.
    Location locate(const char* name, const void* address, std::size_t bytes, Access access) const {
        if (const std::optional<Location> location = find(address, bytes, access)) [[likely]] {
            return *location;
        }
        reject(name, address, bytes);
    }

    /// As locate, for a variable that must also be aligned to its width.
    Location locate_word(const char* name, const void* address, std::size_t width) const {
        const Location location = locate(name, address, width, Access::write);
        if ((location.offset & (width - 1)) != 0) [[unlikely]] {
            reject_misaligned(name, address, width);
        }
        return location;
    }

private:
    struct Peer {
        std::array<std::byte*, index_of(Segment::constants)> bases{};
        std::atomic<bool> deferred = false;
    };

    Peer& peer(int pe) { return peers_[static_cast<std::size_t>(pe)]; }
    const Peer& peer(int pe) const { return peers_[static_cast<std::size_t>(pe)]; }

    static std::size_t offset_in(std::span<std::byte> range, const void* address) {
        return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(range.data());
    }

    [[noreturn]] void reject(const char* name, const void* address, std::size_t bytes) const;
    [[noreturn]] static void reject_misaligned(const char* name, const void* address, std::size_t width);

    std::array<std::span<std::byte>, segment_count> local_;
    std::vector<Peer> peers_;
    std::function<void(int pe)> mapper_;
    std::optional<int> other_executable_;
};

} // namespace isoshmem
