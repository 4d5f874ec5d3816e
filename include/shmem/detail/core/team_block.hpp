// The memory under every container: a local block on each member of a team, and where to find the others'.
#pragma once

#include "../../core/team.hpp"
#include "arithmetic.hpp"
#include "distributed.hpp"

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
        : team_(std::move(members)), name_(wanted.name),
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
    team_block& operator=(team_block&& other) noexcept {
        std::swap(life_, other.life_);
        std::swap(team_, other.team_);
        std::swap(name_, other.name_);
        std::swap(header_size_, other.header_size_);
        std::swap(members_, other.members_);
        std::swap(id_, other.id_);
        std::swap(lowest_, other.lowest_);
        std::swap(block_, other.block_);
        std::swap(dependents_, other.dependents_);
        return *this;
    }

    [[gnu::cold, gnu::noinline]] ~team_block() {
        if (!is_usable()) {
            return;
        }
        life_.ends_in_step();
        shmem_quiet();
        retired_blocks::instance().add(std::move(block_), std::move(dependents_));
        if (shmem_uint64_atomic_fetch_inc(&header_of(0)->leavers, pe(0)) + 1 == members_.size()) {
            release_all();
        }
        retired_blocks::instance().free_released();
    }

    const team& members() const noexcept { return team_; }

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

    void require_usable() const {
        if (!is_usable()) {
            raise<std::logic_error>(name_, ": used after finalize, or after it was moved from.");
        }
    }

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
    void release_all() const noexcept {
        constexpr int at_once = 64;
        std::uint64_t tops[at_once];
        for (int first = 0; first < team_.n_pes(); first += at_once) {
            const int count = std::min(at_once, team_.n_pes() - first);
            for (int i = 0, member = first; i < count; ++i, ++member) {
                shmem_uint64_atomic_swap_nbi(&tops[i],
                                             members_[static_cast<std::size_t>(member)].released_blocks,
                                             shmemx_offset_of(header_of(member)), pe(member));
            }
            shmem_quiet();
            for (int i = 0, member = first; i < count; ++i, ++member) {
                shmem_uint64_atomic_set(&header_of(member)->released, retired_blocks::link_to(tops[i]),
                                        pe(member));
            }
        }
        shmem_quiet();
    }

    [[gnu::cold, gnu::noinline]] void introduce(shmemx_offset_t offset, const request& wanted) {
        struct card {
            shmemx_offset_t offset;
            shmemx_offset_t released_blocks;
            std::uint64_t signature;
            std::uint64_t id;
        };
        card own{offset, shmemx_offset_of(session::current().released_blocks()),
                 std::hash<std::string_view>{}(name_), fresh_id()};
        for (const std::uint64_t argument : wanted.arguments) {
            own.signature = mix(own.signature + argument);
        }
        std::vector<card> cards(static_cast<std::size_t>(team_.n_pes()));
        shmemx_allgather(team_.handle(), cards.data(), &own, sizeof own);

        for (std::size_t member = 0; member < cards.size(); ++member) {
            if (cards[member].signature != cards[0].signature) {
                raise<std::invalid_argument>(
                    name_, ": PEs 0 and ", member,
                    " of the team passed different arguments, or are in different calls.");
            }
        }
        id_ = cards[0].id;
        members_.reserve(cards.size());
        for (const card& other : cards) {
            const int member = static_cast<int>(members_.size());
            if (other.offset == 0) {
                raise<out_of_memory>(name_, ": PE ", member, " of the team is out of local memory.");
            }
            members_.push_back({static_cast<std::byte*>(shmemx_address_of(other.offset)) + header_size_,
                                static_cast<std::uint64_t*>(shmemx_address_of(other.released_blocks)),
                                team_.world_pe(member)});
            lowest_ = member == 0 ? at(0) : std::min(lowest_, at(member));
        }
    }

    lifetime life_;
    team team_;
    const char* name_;
    std::size_t header_size_;
    std::vector<member_block> members_;
    std::uint64_t id_ = 0;
    std::byte* lowest_ = nullptr;
    local_block block_;
    std::shared_ptr<void> dependents_;
};

} // namespace shmem::detail
