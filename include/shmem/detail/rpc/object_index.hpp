// Finds this PE's part of the object that a remote call names.
#pragma once

#include "../core/distributed.hpp"

#include <array>

namespace shmem::detail {

/// A cache of the process's table, so that most look-ups take no lock.
class object_index {
public:
    /// Throws std::logic_error if the object was moved from.
    static std::uint64_t id_of(const distributed& object);

    /// Ends the job if there is none: the caller may not be waiting for an answer.
    distributed& find(std::uint64_t id);

private:
    struct entry {
        std::uint64_t id;
        std::uint64_t changes;
        distributed* object;
    };

    static entry look_up(std::uint64_t id);

    std::array<entry, 64> known_{};
};

} // namespace shmem::detail
