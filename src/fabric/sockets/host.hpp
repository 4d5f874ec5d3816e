// What all of a PE's workers on sockets know.
#pragma once

#include "fabric/fabric.hpp"
#include "fabric/sockets/addresses.hpp"

#include <atomic>

namespace isoshmem::sockets {

struct Host {
    fabric::Options options;
    std::uint64_t key;                  ///< equal for PEs that share a loopback interface
    std::vector<Interface> interfaces;  ///< those that the job may use
    std::vector<Address> all_addresses; ///< of any interface

    /// Hosts are mostly alike, so the place in the order of trying that worked last is tried first.
    std::atomic<std::size_t> last_good_try = 0;
};

} // namespace isoshmem::sockets
