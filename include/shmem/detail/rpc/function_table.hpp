// The functions that other PEs may ask this one to run. Only their indices travel.
#pragma once

#include "../core/arithmetic.hpp"
#include "../core/checks.hpp"

#include <mutex>
#include <vector>

namespace shmem::detail {

template <class>
class basic_calls;
using calls = basic_calls<void>;
class arrivals;

/// Takes the next call from `arrivals` and carries it out. It may take those that follow too.
using server = void (*)(calls&, arrivals&);

/// Every kind of call in a program adds its server before main, so processes of one program agree on the
/// indices wherever they are loaded.
struct function_table {
    std::vector<server> servers;
    std::uint64_t signature = 0; ///< of their names, in order

    /// Gives a number from 1 on, so that an index that is not yet initialised names nothing.
    [[gnu::cold]] static std::uint32_t add(server serve, std::string_view name) noexcept;

    /// As it is now. Loading a library can add to it.
    static function_table snapshot() {
        const std::scoped_lock lock(mutex_);
        return instance();
    }

private:
    static function_table& instance() {
        static auto* const all = new function_table;
        return *all;
    }

    static inline constinit std::mutex mutex_;
};

template <class Server>
inline const std::uint32_t function_index = function_table::add(&Server::serve, type_name<Server>());

} // namespace shmem::detail
