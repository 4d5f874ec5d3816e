// Objects that have a part on each member of a team, and a number by which a remote call can name them.
#pragma once

#include "session.hpp"

#include <unordered_map>
#include <utility>

namespace shmem::detail {

/// Lets the parts of the C++ interface reach each other's private members.
struct access;

/// A number that no other call on any PE gives. Members agree on that of their member 0.
inline std::uint64_t fresh_id() noexcept {
    static constinit std::atomic<std::uint64_t> count = 0;
    return static_cast<std::uint64_t>(shmem_my_pe()) << 40 | ++count;
}

/// A base class that keeps the object in a table of the process, through moves too.
class distributed {
public:
    distributed(const distributed&) = delete;
    distributed& operator=(const distributed&) = delete;

protected:
    distributed() = default;
    distributed(distributed&& other) noexcept { take_place_of(other); }

    distributed& operator=(distributed&& other) noexcept;

    ~distributed() { withdraw(); }

    [[gnu::cold]] void enroll(std::uint64_t id);

private:
    friend class object_index;

    struct table {
        std::mutex mutex;
        std::unordered_map<std::uint64_t, distributed*> objects;
    };

    /// Never destroyed, since containers with static storage use it while the process exits.
    static table& all() {
        static auto* const objects = new table;
        return *objects;
    }

    [[gnu::cold]] void take_place_of(distributed& other) noexcept;

    [[gnu::cold]] void withdraw() noexcept;

    /// Counts the objects that have left their address.
    static inline constinit std::atomic<std::uint64_t> changes_ = 0;

    std::uint64_t id_ = 0;
};

} // namespace shmem::detail
