#include <shmem/detail/core/distributed.hpp>

namespace shmem::detail {

auto distributed::operator=(distributed&& other) noexcept -> distributed& {
    if (this != &other) {
        withdraw();
        take_place_of(other);
    }
    return *this;
}

void distributed::enroll(std::uint64_t id) {
    const std::scoped_lock lock(all().mutex);
    all().objects.emplace(id, this);
    id_ = id;
}

void distributed::take_place_of(distributed& other) noexcept {
    id_ = std::exchange(other.id_, 0);
    if (id_ != 0) {
        const std::scoped_lock lock(all().mutex);
        all().objects.find(id_)->second = this;
        ++changes_;
    }
}

void distributed::withdraw() noexcept {
    if (id_ != 0) {
        const std::scoped_lock lock(all().mutex);
        all().objects.erase(std::exchange(id_, 0));
        ++changes_;
    }
}

} // namespace shmem::detail
