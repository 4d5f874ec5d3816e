// Which PE's symmetric memory an address of this process leads to, and which addresses the hooks report.
#pragma once

#include "heap/segments.hpp"

#include <optional>
#include <vector>

namespace isoshmem::races {

/// A place in one PE's symmetric memory.
struct Place {
    int pe;
    Location at;

    /// One number for the segment and the offset.
    std::uint64_t address() const { return std::uint64_t{index_of(at.segment)} << 44 | at.offset; }

    static Location location_of(std::uint64_t address) {
        return {static_cast<Segment>(address >> 44), address & ((std::uint64_t{1} << 44) - 1)};
    }
};

class AddressMap {
public:
    AddressMap(const Segments& segments, int me);
    AddressMap(const AddressMap&) = delete;
    AddressMap& operator=(const AddressMap&) = delete;
    ~AddressMap();

    /// The program has got this pointer to that place, and so to all of its segment.
    void add_pointer(const std::byte* pointer, Place place);

    void add_window(std::span<const std::byte> bytes);
    void remove_closed_windows();

    /// Nothing for private memory.
    std::optional<Place> find(const void* address) const {
        for (const Range& range : ranges_) {
            if (covers(range.bytes, address)) {
                return Place{range.start.pe, range.start.at + offset_in(range.bytes, address)};
            }
        }
        return std::nullopt;
    }

    // For private buffers.
    void watch_buffer(std::span<const std::byte> bytes);
    void unwatch_buffers();

private:
    struct Range {
        std::span<const std::byte> bytes;
        Place start;
    };

    void add(std::span<const std::byte> bytes, Place start);

    const Segments& segments_;
    int me_;
    std::vector<Range> ranges_; ///< windows first, since one may lie within the static data
    std::vector<std::size_t> buffer_granules_;
};

} // namespace isoshmem::races
