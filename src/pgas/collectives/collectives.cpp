#include <shmem/collectives/collectives.hpp>

namespace shmem {

std::string first_error(const team& members, std::string_view own) {
    const auto lengths = detail::values_of_all(members, own.size());
    for (int member = 0; member < members.n_pes(); ++member) {
        if (const std::size_t length = lengths[static_cast<std::size_t>(member)].value; length != 0) {
            std::string first(member == members.my_pe() ? own : "");
            first.resize(length);
            shmemx_req_h request = SHMEMX_REQ_INVALID;
            shmemx_broadcastmem_nb(members.handle(), first.data(), first.data(), length, member,
                                   &request); // takes private memory
            shmemx_req_wait(&request);
            return first;
        }
    }
    return {};
}

} // namespace shmem
