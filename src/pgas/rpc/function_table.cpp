#include <shmem/detail/rpc/function_table.hpp>

namespace shmem::detail {

auto function_table::add(server serve, std::string_view name) noexcept -> std::uint32_t {
    const std::scoped_lock lock(mutex_);
    function_table& all = instance();
    all.servers.push_back(serve);
    all.signature = mix(all.signature + std::hash<std::string_view>{}(name));
    return static_cast<std::uint32_t>(all.servers.size());
}

} // namespace shmem::detail
