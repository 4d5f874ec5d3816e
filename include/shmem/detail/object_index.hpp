// Finds this PE's part of the object that a remote call names.
#pragma once

#include "distributed.hpp"

#include <algorithm>
#include <vector>

namespace shmem::detail {

/// A sorted copy of the process's list, so that a look-up takes no lock.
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
        if (changes_ != distributed::all_.changes) [[unlikely]] {
            rebuild();
        }
        entry* const end = entries_.data() + entries_.size();
        const entry* const found =
            std::partition_point(entries_.data(), end, [id](const entry& e) { return e.id < id; });
        if (found == end || found->id != id) {
            shmem::abort(
                "a remote call names a container or dist_object that this PE has destroyed, or whose team "
                "it is not in. Call finish() on the shmem::rpc before destroying what its calls use.");
        }
        return *found->object;
    }

private:
    struct entry {
        std::uint64_t id;
        distributed* object;
    };

    template <class = void> // compiled only in programs that make calls
    [[gnu::noinline]] void rebuild() {
        const std::scoped_lock lock(distributed::all_.mutex);
        changes_ = distributed::all_.changes;
        entries_.clear();
        for (distributed* object = distributed::all_.first; object != nullptr; object = object->next_) {
            entries_.push_back({object->id_, object});
        }
        std::sort(entries_.data(), entries_.data() + entries_.size(),
                  [](const entry& a, const entry& b) { return a.id < b.id; });
    }

    std::vector<entry> entries_;
    std::uint64_t changes_ = 0;
};

} // namespace shmem::detail
