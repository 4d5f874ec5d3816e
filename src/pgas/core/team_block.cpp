#include <shmem/detail/core/team_block.hpp>

namespace shmem::detail {

auto team_block::operator=(team_block&& other) noexcept -> team_block& {
    std::swap(life_, other.life_);
    std::swap(team_, other.team_);
    std::swap(kind_, other.kind_);
    std::swap(name_, other.name_);
    std::swap(header_size_, other.header_size_);
    std::swap(members_, other.members_);
    std::swap(id_, other.id_);
    std::swap(lowest_, other.lowest_);
    std::swap(block_, other.block_);
    std::swap(dependents_, other.dependents_);
    return *this;
}

team_block::~team_block() {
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

void team_block::require_usable() const {
    if (!is_usable()) {
        name_.raise<std::logic_error>(kind_, ": used after finalize, or after it was moved from.");
    }
}

void team_block::release_all() const noexcept {
    constexpr int at_once = 64;
    std::uint64_t tops[at_once];
    for (int first = 0; first < team_.n_pes(); first += at_once) {
        const int count = std::min(at_once, team_.n_pes() - first);
        for (int i = 0, member = first; i < count; ++i, ++member) {
            shmem_uint64_atomic_swap_nbi(&tops[i], members_[static_cast<std::size_t>(member)].released_blocks,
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

void team_block::introduce(shmemx_offset_t offset, const request& wanted) {
    struct card {
        shmemx_offset_t offset;
        shmemx_offset_t released_blocks;
        std::uint64_t signature;
        std::uint64_t id;
        std::size_t size;
    };
    card own{offset, shmemx_offset_of(session::current().released_blocks()),
             std::hash<std::string_view>{}(kind_), fresh_id(), wanted.size};
    for (const std::uint64_t argument : wanted.arguments) {
        own.signature = mix(own.signature + argument);
    }
    std::vector<card> cards(static_cast<std::size_t>(team_.n_pes()));
    shmemx_allgather(team_.handle(), cards.data(), &own, sizeof own);

    for (std::size_t member = 0; member < cards.size(); ++member) {
        if (cards[member].signature != cards[0].signature) {
            raise<std::invalid_argument>(
                kind_, ": PEs 0 and ", member,
                " of the team passed different arguments, or are in different calls.");
        }
    }
    id_ = cards[0].id;
    members_.reserve(cards.size());
    for (const card& other : cards) {
        const int member = static_cast<int>(members_.size());
        if (other.offset == 0) {
            raise<out_of_memory>(kind_, ": PE ", member, " of the team is out of local memory.");
        }
        members_.push_back({static_cast<std::byte*>(shmemx_address_of(other.offset)) + header_size_,
                            static_cast<std::uint64_t*>(shmemx_address_of(other.released_blocks)),
                            team_.world_pe(member)});
        name_.add(header_of(member), header_size_, pe(member));
        name_.add(at(member), other.size, pe(member));
        lowest_ = member == 0 ? at(0) : std::min(lowest_, at(member));
    }
}

} // namespace shmem::detail
