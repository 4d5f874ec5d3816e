// The memory under every container: a local block on each member of a team, and where to find the others'.
#pragma once

#include "../../core/team.hpp"
#include "arithmetic.hpp"
#include "distributed.hpp"
#include "memory_name.hpp"

#include <initializer_list>

namespace shmem::detail {

/// Construction is collective. Destruction waits for nobody: members count themselves out, the last tells
/// all, and each frees its block when it next looks. So an exception cannot leave a PE in a barrier, and no
/// PE loses memory that it is still using.
class team_block {
public:
    struct request {
        const char* name; ///< of the container, for messages
        std::size_t size; ///< on this member
        std::size_t alignment = cache_line;
        std::initializer_list<std::uint64_t> arguments = {}; ///< what all members must agree on
    };

    /// Calls `prepare` with this member's block before any other can reach it. Throws on all members alike.
    team_block(team members, const request& wanted, const std::invocable<std::byte*> auto& prepare)
        : team_(std::move(members)), kind_(wanted.name), name_(wanted.name),
          header_size_(std::max(wanted.alignment, cache_line)) {
        team_.barrier(); // frees the memory of containers that all have destroyed
        local_block block = allocate_local(header_size_ + wanted.size, header_size_);
        if (block) {
            new (block.get()) header{};
            prepare(block.get() + header_size_);
        }
        introduce(block ? shmemx_offset_of(block.get()) : 0, wanted);
        block_ = std::move(block);
    }

    team_block(team_block&&) noexcept = default;

    /// The old block goes with `other`.
    team_block& operator=(team_block&& other) noexcept;

    [[gnu::cold]] ~team_block();

    const team& members() const noexcept { return team_; }

    const memory_name& name() const noexcept { return name_; }
    memory_name& name() noexcept { return name_; }

    /// The same on all members, and different for every other block.
    std::uint64_t id() const noexcept { return id_; }

    /// A member's number in the world, and the symmetric address of its block.
    int pe(int member) const noexcept { return members_[static_cast<std::size_t>(member)].pe; }
    template <class T = std::byte>
    T* at(int member) const noexcept {
        return reinterpret_cast<T*>(members_[static_cast<std::size_t>(member)].data);
    }

    /// The lowest of those addresses.
    std::byte* lowest() const noexcept { return lowest_; }

    /// This member's block. Throws after finalize, when a load from it could crash.
    template <class T = std::byte>
    T* mine() const {
        require_usable();
        return at<T>(team_.my_pe());
    }

    bool is_usable() const noexcept { return block_ && !block_.get_deleter().allocated_in.is_over(); }

    void require_usable() const;

    /// Runs a constructor's checks of arguments that all members have agreed on. If they throw, they do on
    /// all, so the block ends in step instead of by unwinding.
    void validate(const auto& checks) {
        try {
            checks();
        } catch (...) {
            static_cast<void>(team_block(std::move(*this)));
            throw;
        }
    }

    /// Keeps further memory that others may use for as long as the block.
    void keep_with_block(std::shared_ptr<void> dependents) { dependents_ = std::move(dependents); }

    /// A word on member 0, for a collective operation that must do without memory of its own.
    std::uint64_t* spare_word() const noexcept { return &header_of(0)->spare; }

    /// For each turn of a polling loop: a test that fails serves the network, and yields a shared core.
    void pause() const { shmem_uint64_test(&header_of(team_.my_pe())->released, SHMEM_CMP_NE, 0); }

private:
    struct header {
        std::uint64_t released; // the link of retired_blocks
        std::uint64_t leavers;  // counted on member 0
        std::uint64_t spare;
    };

    struct member_block {
        std::byte* data;
        std::uint64_t* released_blocks;
        int pe;
    };

    header* header_of(int member) const noexcept {
        return reinterpret_cast<header*>(at(member) - header_size_);
    }

    /// Pushes each member's block onto its stack, 64 at once.
    void release_all() const noexcept;

    [[gnu::cold]] void introduce(shmemx_offset_t offset, const request& wanted);

    lifetime life_;
    team team_;
    const char* kind_;
    memory_name name_;
    std::size_t header_size_;
    std::vector<member_block> members_;
    std::uint64_t id_ = 0;
    std::byte* lowest_ = nullptr;
    local_block block_;
    std::shared_ptr<void> dependents_;
};

} // namespace shmem::detail
