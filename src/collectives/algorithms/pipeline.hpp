// A long collective moves its data in pieces, each through three stages: one within the node, one between
// nodes, and one within the node again. While one piece is on the network, the node works on its neighbours.
//
// Each piece is cut into one slice for each lane, so that all PEs of a node share the work.
#pragma once

#include "collectives/messages.hpp"

namespace isoshmem {

/// A piece of the data, as the local peers have it.
class Piece {
public:
    std::size_t offset = 0;
    std::size_t size = 0;
    int lanes = 1;

    // Where a local peer's part of the piece starts: in its buffer, or staged. The two may be the same.
    const std::byte* source_of(int peer) const { return buffers_[std::ptrdiff_t{2} * peer]; }
    std::byte* dest_of(int peer) const { return buffers_[std::ptrdiff_t{2} * peer + 1]; }

    /// Slices start on cache lines.
    ByteRange slice(int lane) const {
        const std::size_t lines = round_up(size, cache_line) / cache_line;
        const auto start = [&](int index) {
            return std::min(size, part_start(lines, lanes, index) * cache_line);
        };
        return {start(lane), start(lane + 1) - start(lane)};
    }

private:
    friend class Pipeline;

    std::byte** buffers_ = nullptr;
};

/// A collective derives from this, and overrides the stages that it needs.
class Pipeline {
public:
    /// What the last stage does.
    enum class Spread {
        nothing,   ///< this node has its results
        unstage,   ///< the local peers have written this PE's dest_of
        from_lanes ///< each slice of the result is in dest_of the lane's owner
    };

    /// `source` and `dest` have `size` bytes. Either may be null, if no local peer will use it.
    Pipeline(Group& members, std::byte* dest, const std::byte* source, std::size_t size, Spread spread);
    Pipeline(const Pipeline&) = delete;
    Pipeline& operator=(const Pipeline&) = delete;

    Task run();

protected:
    ~Pipeline() = default;

    virtual void within_node(const Piece&) {}
    virtual Task between_nodes(const Piece&, int /*lane*/) { return {}; }

    /// For within_node to call now and then.
    void tend_network();

    Group& group;

private:
    /// A piece is in use from its round until the third after it.
    static constexpr std::size_t depth = 4;

    Piece& piece(std::size_t index) { return pieces_[index % depth]; }
    void show(std::size_t index);
    void find_peers_buffers(Piece& shown);
    Task run_lanes(const Piece& ready);
    void spread(const Piece& finished) const;

    std::byte* dest_;
    const std::byte* source_;
    std::size_t size_;
    std::size_t piece_size_;
    std::size_t count_;
    Spread spread_;
    StagingBuffers staging_;
    std::array<Piece, depth> pieces_;
    std::vector<std::byte*> buffers_;
    Task network_;
};

} // namespace isoshmem
