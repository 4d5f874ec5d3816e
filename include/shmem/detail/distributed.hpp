// Objects that have a part on each member of a team, and a number by which a remote call can name them.
#pragma once

#include "session.hpp"

#include <utility>

namespace shmem::detail {

/// Lets the parts of the C++ interface reach each other's private members.
struct access;

/// A number that no other call on any PE gives. Members agree on that of their member 0.
inline std::uint64_t fresh_id() noexcept {
    static constinit std::atomic<std::uint64_t> count = 0;
    return static_cast<std::uint64_t>(shmem_my_pe()) << 40 | ++count;
}

/// A base class that keeps the object on a list of the process, through moves too.
class distributed {
public:
    distributed(const distributed&) = delete;
    distributed& operator=(const distributed&) = delete;

protected:
    distributed() = default;
    distributed(distributed&& other) noexcept { enroll(other.withdraw()); }

    distributed& operator=(distributed&& other) noexcept {
        const std::uint64_t id = other.withdraw();
        withdraw();
        enroll(id);
        return *this;
    }

    ~distributed() { withdraw(); }

    [[gnu::cold, gnu::noinline]] void enroll(std::uint64_t id) noexcept {
        id_ = id;
        if (id != 0) {
            const std::lock_guard lock(all_.mutex); // NOLINT(modernize-use-scoped-lock): quicker to compile
            next_ = std::exchange(all_.first, this);
            link_ = &all_.first;
            if (next_ != nullptr) {
                next_->link_ = &next_;
            }
            ++all_.changes;
        }
    }

private:
    friend class object_index;

    struct list {
        std::mutex mutex;
        distributed* first;
        std::atomic<std::uint64_t> changes;
    };

    [[gnu::cold, gnu::noinline]] std::uint64_t withdraw() noexcept {
        if (id_ != 0) {
            const std::lock_guard lock(all_.mutex); // NOLINT(modernize-use-scoped-lock): likewise
            *link_ = next_;
            if (next_ != nullptr) {
                next_->link_ = link_;
            }
            ++all_.changes;
        }
        return std::exchange(id_, 0);
    }

    static inline constinit list all_{};

    std::uint64_t id_ = 0;
    distributed* next_ = nullptr;
    distributed** link_ = nullptr; // what points to this one
};

} // namespace shmem::detail
