// Shadow memory: the last few accesses to each word of one PE's memory. Pure logic.
//
// It takes chunks as memory is used. When there are no more it takes the oldest again, whose words forget
// their accesses.
#pragma once

#include "diagnostics/races/order.hpp"

#include <algorithm>
#include <utility>

namespace isoshmem::races {

/// The bits of Record::kind.
namespace access_kind {
constexpr unsigned write = 1;
constexpr unsigned atomic = 2;
constexpr unsigned floating = 4;      ///< an atomic on a float or a double
constexpr unsigned shared_domain = 8; ///< an atomic through a team that stems from SHMEM_TEAM_SHARED
constexpr unsigned by_cpu = 16;       ///< an atomic of the language's, which goes with any of the library's
constexpr unsigned buffer = 32;       ///< to the local buffer of an event
constexpr unsigned accumulate = 64;   ///< a write that goes with other accumulates
} // namespace access_kind

/// One access to one word.
struct Record {
    std::uint64_t time : 43;
    std::uint64_t pe : 6;
    std::uint64_t kind : 7;
    std::uint64_t bytes : 8; ///< a mask; 0 in an empty record
    std::uint64_t site : 16;
    std::uint64_t event : 48; ///< 0 for an access that is over at once

    static Record of(int pe, Time time, unsigned kind, std::uint16_t site, EventId event) {
        return {time & 0x7ff'ffff'ffff,  static_cast<unsigned>(pe) & 63U, kind & 127U, 0, site,
                event & 0xffff'ffff'ffff};
    }

    bool is(unsigned bit) const { return (kind & bit) != 0; }

    /// Whether the two must not be concurrent.
    bool conflicts_with(const Record& other) const {
        using namespace access_kind;
        if ((bytes & other.bytes) == 0 || (!is(write) && !other.is(write)) ||
            (is(accumulate) && other.is(accumulate))) {
            return false;
        }
        const bool alike = bytes == other.bytes && ((kind ^ other.kind) & (floating | shared_domain)) == 0;
        return !is(atomic) || !other.is(atomic) || !(alike || is(by_cpu) || other.is(by_cpu));
    }
};

using Cell = std::array<Record, 4>;

/// Calls `visit(number of the word, mask of its bytes)` for a range of addresses.
void for_each_word(std::uint64_t address, std::size_t size, const auto& visit) {
    for (const std::uint64_t end = address + size; address < end; address = (address | 7) + 1) {
        const std::uint64_t count = std::min(end - address, 8 - address % 8);
        visit(address / 8, static_cast<std::uint8_t>(((1U << count) - 1) << address % 8));
    }
}

class Shadow {
public:
    /// The bytes start as zeros, and are touched only as chunks are taken.
    explicit Shadow(std::span<std::byte> bytes);

    Cell load(std::uint64_t word) const;
    void store(std::uint64_t word, const Cell& cell) const;

    /// Whether a chunk has been taken again.
    bool has_forgotten() const { return *taken_ > chunks_.size(); }

    /// Its time is in proportion to the chunks that are in use.
    void clear() const;

    /// Calls `report` with each record that races with the access. `is_before` says whether one is ordered.
    static void check(const Cell& cell, const Record& access, const auto& is_before, const auto& report) {
        for (const Record& old : cell) {
            if (old.conflicts_with(access) && !is_before(old)) {
                report(old);
            }
        }
    }

    /// Adds the access, in the place of those that it makes redundant if there are any. False if it has
    /// pushed out one that is concurrent with it.
    static bool add(Cell& cell, Record access, const auto& is_before) {
        using namespace access_kind;
        const bool conflicts_with_all = access.is(write) && !access.is(atomic | accumulate);
        Record* place = nullptr;
        for (Record& old : cell) {
            const bool repeats = old.pe == access.pe && old.site == access.site && old.kind == access.kind;
            if (repeats && old.time == access.time && old.event == access.event && !access.is(atomic)) {
                access.bytes |= old.bytes;
            }
            if (old.bytes == 0 ||
                ((old.bytes & ~access.bytes) == 0 &&
                 (repeats || ((conflicts_with_all || old.kind == access.kind) && is_before(old))))) {
                old.bytes = 0;
                place = place != nullptr ? place : &old;
            }
        }
        if (place == nullptr) {
            // A write conflicts with more than a read does, and a recent access is less likely to be ordered.
            place = &*std::ranges::min_element(
                cell, {}, [&](const Record& old) { return std::pair(old.is(write), !is_before(old)); });
        }
        const Record gone = std::exchange(*place, access);
        return gone.bytes == 0 || is_before(gone);
    }

private:
    static constexpr std::size_t words_a_chunk = 128;

    /// One place of the cells of consecutive words. Most words never need their later places.
    struct Chunk {
        std::uint64_t tag;
        std::uint64_t next; ///< in its bucket; chunks are numbered from 1
        std::array<Record, words_a_chunk> records;
    };

    static std::uint64_t tag_of(std::uint64_t word, std::size_t place) {
        return word / words_a_chunk * Cell().size() + place;
    }

    std::uint64_t& bucket_of(std::uint64_t tag) const;
    Chunk* find(std::uint64_t tag) const;
    Chunk& take(std::uint64_t tag) const;

    std::uint64_t* taken_;
    std::span<std::uint64_t> buckets_;
    std::span<Chunk> chunks_;
};

} // namespace isoshmem::races
