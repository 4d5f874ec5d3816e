#include "diagnostics/races/address_map.hpp"

#include "diagnostics/races/hooks.hpp"

#include <algorithm>

constinit isoshmem::races::Hooks isoshmem_races_v1{};

namespace isoshmem::races {
namespace {

constexpr std::uint8_t symmetric_mark = 1;
constexpr std::uint8_t buffer_mark = 2;

void for_each_granule(std::span<const std::byte> bytes, const auto& visit) {
    const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
    const std::size_t count =
        ((start + bytes.size() - 1) >> Hooks::granule_bits) - (start >> Hooks::granule_bits) + 1;
    for (std::size_t i = 0; i < std::min(count, Hooks::granules); ++i) {
        visit((Hooks::granule_of(bytes.data()) + i) % Hooks::granules);
    }
}

} // namespace

AddressMap::AddressMap(const Segments& segments, int me) : segments_(segments), me_(me) {
    for (const Segment segment : {Segment::heap, Segment::local}) {
        add(segments.local(segment), {me, {segment, 0}});
    }
    for (const ImageRange& range : this_executable().ranges) {
        if (const auto start = segments.find(range.pages.data(), 1, Access::write, me)) {
            add(range.pages, {me, *start});
        }
    }
}

AddressMap::~AddressMap() {
    for (std::size_t granule = 0; granule < Hooks::granules; ++granule) {
        if (const auto marks = isoshmem_races_v1.marks(granule); marks.load(std::memory_order_relaxed) != 0) {
            marks = 0;
        }
    }
}

void AddressMap::add(std::span<const std::byte> bytes, Place start) {
    if (!bytes.empty()) {
        ranges_.insert(is_window(start.at.segment) ? ranges_.begin() : ranges_.end(), {bytes, start});
        for_each_granule(bytes,
                         [](std::size_t granule) { isoshmem_races_v1.marks(granule) |= symmetric_mark; });
    }
}

void AddressMap::add_pointer(const std::byte* pointer, Place place) {
    if (place.pe != me_ && segments_.is_writable(place.at.segment) && !find(pointer)) {
        add({pointer - place.at.offset, segments_.local(place.at.segment).size()},
            {place.pe, {place.at.segment, 0}});
    }
}

void AddressMap::add_window(std::span<const std::byte> bytes) {
    if (const std::optional<Location> start = segments_.windows().find_in_own_part(bytes.data())) {
        add(bytes, {me_, *start});
    }
}

void AddressMap::remove_closed_windows() {
    std::erase_if(ranges_,
                  [&](const Range& range) { return segments_.local(range.start.at.segment).empty(); });
}

void AddressMap::watch_buffer(std::span<const std::byte> bytes) {
    for_each_granule(bytes, [&](std::size_t granule) {
        if ((isoshmem_races_v1.marks(granule).fetch_or(buffer_mark) & buffer_mark) == 0) {
            buffer_granules_.push_back(granule);
        }
    });
}

void AddressMap::unwatch_buffers() {
    for (const std::size_t granule : buffer_granules_) {
        isoshmem_races_v1.marks(granule) &= symmetric_mark;
    }
    buffer_granules_.clear();
}

} // namespace isoshmem::races
