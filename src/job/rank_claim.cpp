#include "job/rank_claim.hpp"

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "job/launch_environment.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstdlib>

namespace isoshmem {
namespace {

constinit std::array<int, 2> held{-1, -1};
constinit std::optional<RankClaim> result;

std::uint64_t hash_of(std::initializer_list<const char*> variables, std::uint64_t hash = 0) {
    for (const char* const variable : variables) {
        const char* const value = std::getenv(variable);
        hash = mix_hash(hash, value != nullptr ? value : "");
    }
    return hash;
}

// A claim is a socket's name in the abstract namespace, which needs no file and ends with its process.
bool try_claim(std::uint64_t hash, int& holder) {
    Descriptor claim = Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)).above_standard_streams();
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    fmt::format_to(&address.sun_path[1], "isoshmem-rank-{:016x}", hash);
    if (bind(claim.number(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
        return errno != EADDRINUSE;
    }
    shutdown(claim.number(), SHUT_RD);
    holder = claim.release();
    return true;
}

} // namespace

RankClaim claim_rank() {
    if (!result) {
        // Every job of Hydra's has the same numbers in its variables, but sockets of its own.
        struct stat connection{};
        const bool is_open =
            fstat(number_in("PMI_FD").value_or(-1), &connection) == 0 && S_ISSOCK(connection.st_mode);
        RankClaim claim;
        claim.pmix = has_pmix_server() &&
                     try_claim(hash_of({"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_URI2"}), held[0]);
        claim.pmi =
            has_pmi_server() && ((!is_open && std::getenv("PMI_PORT") == nullptr) ||
                                 try_claim(hash_of({"PMI_PORT", "PMI_ID"}, connection.st_ino), held[1]));
        claim.is_child_of_a_pe = claim.pmix != has_pmix_server() || claim.pmi != has_pmi_server();
        result = claim;
    }
    return *result;
}

void drop_rank_claim() {
    for (int& number : held) {
        const Descriptor closed(std::exchange(number, -1));
    }
    result = RankClaim{.is_child_of_a_pe = true};
}

} // namespace isoshmem
