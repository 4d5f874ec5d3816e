// Finds this PE's part of the object that a remote call names.
#pragma once

#include "../core/distributed.hpp"

#include <array>

namespace shmem::detail {

/// A cache of the process's table, so that most look-ups take no lock.
class object_index {
public:
    /// Throws std::logic_error if the object was moved from.
    static std::uint64_t id_of(const distributed& object) {
        if (object.id_ == 0) {
            raise<std::logic_error>("shmem::rpc: a container was used after it was moved from.");
        }
        return object.id_;
    }

    /// Ends the job if there is none: the caller may not be waiting for an answer.
    distributed& find(std::uint64_t id) {
        entry& known = known_[id % known_.size()];
        if (known.id != id || known.changes != distributed::changes_) [[unlikely]] {
            known = look_up(id);
        }
        return *known.object;
    }

private:
    struct entry {
        std::uint64_t id;
        std::uint64_t changes;
        distributed* object;
    };

    [[gnu::noinline]] static entry look_up(std::uint64_t id) {
        distributed::table& all = distributed::all();
        std::unique_lock lock(all.mutex);
        const auto found = all.objects.find(id);
        if (found == all.objects.end()) {
            lock.unlock(); // the exit destroys containers with static storage
            shmem::abort(
                "a remote call names a container or dist_object that this PE has destroyed, or whose team "
                "it is not in. Call finish() on the shmem::rpc before destroying what its calls use.");
        }
        return {id, distributed::changes_, found->second};
    }

    std::array<entry, 64> known_{};
};

} // namespace shmem::detail
