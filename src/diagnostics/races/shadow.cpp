#include "diagnostics/races/shadow.hpp"

#include <bit>

namespace isoshmem::races {

Shadow::Shadow(std::span<std::byte> bytes)
    : taken_(reinterpret_cast<std::uint64_t*>(bytes.data())),
      buckets_(taken_ + 1, std::bit_ceil(bytes.size() / sizeof(Chunk))),
      chunks_(reinterpret_cast<Chunk*>(buckets_.data() + buckets_.size()),
              (bytes.size() - sizeof *taken_ - buckets_.size_bytes()) / sizeof(Chunk)) {}

// Neighbouring chunks have neighbouring buckets, while places and segments start far apart.
std::uint64_t& Shadow::bucket_of(std::uint64_t tag) const {
    constexpr std::size_t places = Cell().size();
    const std::uint64_t number = tag / places;
    return buckets_[(number + ((number >> 34) * places + tag % places) * 0x9e3779b1) & (buckets_.size() - 1)];
}

Shadow::Chunk* Shadow::find(std::uint64_t tag) const {
    for (std::uint64_t number = bucket_of(tag); number != 0; number = chunks_[number - 1].next) {
        if (chunks_[number - 1].tag == tag) {
            return &chunks_[number - 1];
        }
    }
    return nullptr;
}

Shadow::Chunk& Shadow::take(std::uint64_t tag) const {
    const std::uint64_t number = (*taken_)++ % chunks_.size() + 1;
    Chunk& chunk = chunks_[number - 1];
    if (has_forgotten()) {
        std::uint64_t* link = &bucket_of(chunk.tag);
        while (*link != number) {
            link = &chunks_[*link - 1].next;
        }
        *link = chunk.next;
    }
    chunk = {tag, std::exchange(bucket_of(tag), number), {}};
    return chunk;
}

Cell Shadow::load(std::uint64_t word) const {
    Cell cell{};
    for (std::size_t place = 0; place < cell.size(); ++place) {
        const Chunk* const chunk = find(tag_of(word, place));
        if (chunk == nullptr) {
            break;
        }
        cell[place] = chunk->records[word % words_a_chunk];
    }
    return cell;
}

void Shadow::store(std::uint64_t word, const Cell& cell) const {
    for (std::size_t place = 0; place < cell.size(); ++place) {
        Chunk* const chunk = find(tag_of(word, place));
        if (chunk == nullptr && cell[place].bytes == 0) {
            break;
        }
        (chunk != nullptr ? *chunk : take(tag_of(word, place))).records[word % words_a_chunk] = cell[place];
    }
}

void Shadow::clear() const {
    for (const Chunk& chunk :
         chunks_.first(std::min<std::size_t>(std::exchange(*taken_, 0), chunks_.size()))) {
        bucket_of(chunk.tag) = 0;
    }
}

} // namespace isoshmem::races
