#include "runtime/windows.hpp"

#include "collectives/collectives.hpp"
#include "diagnostics/diagnostics.hpp"
#include "diagnostics/races/detector.hpp"
#include "heap/executable.hpp"
#include "runtime/inline_table.hpp"

#include <shmem/extensions/errors.h>

namespace isoshmem {
namespace {

/// What each member tells all others about its part. Its key follows.
struct MemberInfo {
    Window::Part part;
    WindowTable::Claim claim;
    int padding = 0;
};

} // namespace

/// What each member can offer, and once merged, what all can.
struct Windows::Proposal {
    int error;
    int keyless; ///< 1 if some NIC has refused the memory
    std::size_t key_size;
    WindowTable::Slots free_slots;

    static Proposal merged(const Proposal& left, const Proposal& right) {
        return {left.error != 0 ? left.error : right.error, left.keyless | right.keyless,
                std::max(left.key_size, right.key_size), left.free_slots & right.free_slots};
    }
};

Windows::Windows(Job& job, const Buffers& buffers) : job_(job), buffers_(buffers) {
    if (!job.statics_mapped) {
        serve_mailbox();
    }
}

void Windows::serve_mailbox() {
    if (job_.settings.cross_memory) {
        CmaSender::admit_local_peers();
    }
    job_.transport->progress.agent().serve_mailbox(job_.segments(), job_.layout->my_pe());
}

int Windows::create(Team& team, std::span<std::byte> bytes, Handle& handle) {
    const bool reserved = open_.reserve(1);
    auto teams = team.split({&team.members(), 1}, reserved);
    if (!teams) {
        open_.unreserve(reserved ? 1 : 0);
        return SHMEMX_ERR_LIMIT;
    }
    auto window = std::make_unique<OpenWindow>();
    window->team = std::move(teams->front());
    if (const int error = open(*window, bytes); error != 0) {
        buffers_.retire(std::move(window->registration));
        window->team->group().leave();
        open_.unreserve(1);
        return error;
    }
    handle = open_.insert(std::move(window));
    return 0;
}

Windows::Proposal Windows::propose(OpenWindow& window, std::span<std::byte> bytes) {
    const Segments& segments = job_.segments();
    Proposal mine{0, 0, 0, segments.windows().free_slots()};
    const ImageRange* const range = this_executable().range_at(bytes.data());
    const bool is_read_only = range != nullptr && range->kind != ImageRange::Kind::writable;
    const bool adopted = range != nullptr && !is_read_only && segments.overlaps_fixed_segment(bytes) &&
                         is_in_adopted_variable(bytes);
    if (bytes.size() > max_segment_size) {
        mine.error = SHMEMX_ERR_LIMIT;
    } else if (!adopted && segments.overlaps_fixed_segment(bytes) &&
               !overlap(segments.device_heap(), bytes) && !is_read_only) {
        mine.error = SHMEMX_ERR_OVERLAP;
    } else {
        const bool needs_key = window.team->group().n_node_groups() > 1 || job_.atomics.by_nic;
        mine.error = buffers_.admit(bytes, needs_key, window.registration);
        mine.key_size = window.registration.packed_key().size();
    }
    if (mine.error == SHMEMX_ERR_REGISTRATION) {
        report("the window takes the am route instead.");
        mine = {0, 1, 0, mine.free_slots};
    }
    if (adopted) {
        segments.windows().allow_in_statics();
        inline_table::leave_out_statics();
    }
    if (mine.error != 0 && job_.settings.debug) {
        report(fmt::format("{} bytes at {}: {}", bytes.size(), static_cast<void*>(bytes.data()),
                           shmemx_error_string(mine.error)));
    }
    return mine;
}

int Windows::open(OpenWindow& window, std::span<std::byte> bytes) {
    Group& group = window.team->group();
    Proposal mine = propose(window, bytes);
    for (std::uint64_t attempt = 0;; ++attempt) {
        const Proposal agreed = reduce_value(group, Signature::Kind::window, mine);
        if (agreed.error != 0) {
            return agreed.error;
        }
        if (agreed.free_slots.none()) {
            return SHMEMX_ERR_LIMIT;
        }
        // Other threads may be creating windows on other teams. Starting at random keeps out of their way.
        std::size_t slot = mix_hash(group.key(), attempt) % WindowTable::capacity;
        while (!agreed.free_slots[slot]) {
            slot = (slot + 1) % WindowTable::capacity;
        }
        if (const std::optional<int> result = try_slot(window, bytes, agreed, slot)) {
            return *result;
        }
        mine.free_slots = job_.segments().windows().free_slots();
    }
}

// Gives nothing if some member has lost the slot to another thread.
std::optional<int> Windows::try_slot(OpenWindow& window, std::span<std::byte> bytes, const Proposal& agreed,
                                     std::size_t slot) {
    Group& group = window.team->group();
    WindowTable& table = job_.segments().windows();
    const Segment segment = WindowTable::segment_of(slot);

    // A member that has heard from all may use the window at once, so this one must be serving it before it
    // posts.
    const auto is_member = [&](int pe) { return group.members().rank_of(pe) >= 0; };
    if (std::ranges::count_if(job_.layout->local_pes(), is_member) > 1) {
        serve_mailbox();
    }
    const MemberInfo mine{{reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size()},
                          table.claim(segment, bytes)};
    std::vector<std::byte> key = window.registration.packed_key();
    key.resize(agreed.key_size);

    Window shape{group.members(), agreed.keyless != 0, {}};
    auto worst = WindowTable::Claim::granted;
    for (const MemberInfo& info :
         allgather_with_keys(group, Signature::Kind::window, mine, key, shape.keys)) {
        worst = std::max(worst, info.claim);
        shape.parts.push_back(info.part);
    }
    if (worst == WindowTable::Claim::granted) {
        table.open(segment, std::move(shape));
        window.segment = segment;
        return 0;
    }
    if (mine.claim == WindowTable::Claim::granted) {
        table.close(segment);
    }
    return worst == WindowTable::Claim::overlaps ? std::optional<int>(SHMEMX_ERR_OVERLAP) : std::nullopt;
}

void Windows::destroy(Handle handle) {
    OpenWindow* const window = open_.find(handle);
    if (window == nullptr) {
        fail("window {:#x} has been destroyed, or is not a window. Destroy each window once.", handle);
    }
    Group& group = window->team->group();
    buffers_.complete_all_transfers();
    if_detecting_races([&](races::Detector& races) {
        races.before_collective(group, {}, true);
        races.remove_team(group);
    });
    sync(group, {Signature::Kind::window});

    // All requests for the window have been posted by now, whichever context it came from.
    Mailbox& mailbox = Mailbox::of(job_.segments(), job_.layout->my_pe());
    job_.transport->progress.wait_until(
        [&, count = mailbox.tickets_taken()] { return mailbox.has_served_first(count); }, Awaited::transfer);
    if (job_.network() != nullptr) {
        for (const auto& channel : job_.network()->channels().all()) {
            channel->for_each_link([&](Link& link) {
                if (link.rma.other_keys) {
                    link.rma.other_keys->erase(window->segment);
                }
            });
        }
    }
    job_.segments().windows().close(window->segment);
    if_detecting_races([](races::Detector& races) { races.note_closed_window(); });
    buffers_.retire(std::move(window->registration));
    group.leave();
    open_.remove(handle);
}

} // namespace isoshmem
