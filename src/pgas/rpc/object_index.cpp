#include <shmem/detail/rpc/object_index.hpp>

namespace shmem::detail {

std::uint64_t object_index::id_of(const distributed& object) {
    if (object.id_ == 0) {
        raise<std::logic_error>("shmem::rpc: a container was used after it was moved from.");
    }
    return object.id_;
}

auto object_index::find(std::uint64_t id) -> distributed& {
    entry& known = known_[id % known_.size()];
    if (known.id != id || known.changes != distributed::changes_) [[unlikely]] {
        known = look_up(id);
    }
    return *known.object;
}

auto object_index::look_up(std::uint64_t id) -> entry {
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

} // namespace shmem::detail
