// A private object on each PE, which remote functions can reach.
#pragma once

#include "../collectives/collectives.hpp"

namespace shmem {

/// Each member has a T of its own, of any type. Passed to a remote function, it arrives as the target's own
/// dist_object, which converts to `T&`. Destruction waits for nobody.
template <class T>
class dist_object : public detail::distributed {
public:
    /// Collective, on a team or on the world. Members may pass different values.
    ///@{
    explicit dist_object(const team& members, T value = T()) : value_(std::move(value)) {
        enroll(detail::values_of_all(members, detail::fresh_id()).front().value);
    }
    explicit dist_object(T value = T()) : dist_object(team::world(), std::move(value)) {}
    ///@}

    /// This member's value.
    ///@{
    T& operator*() noexcept { return value_; }
    const T& operator*() const noexcept { return value_; }
    T* operator->() noexcept { return std::addressof(value_); }
    const T* operator->() const noexcept { return std::addressof(value_); }
    operator T&() noexcept { return value_; }
    operator const T&() const noexcept { return value_; }
    ///@}

private:
    T value_;
};

} // namespace shmem
