#include "job/rank_claim.hpp"

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "job/launch_environment.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>

namespace isoshmem {
namespace {

constinit std::array<int, 2> held{-1, -1};
constinit std::optional<RankClaim> result;
constinit std::optional<int> marked_by;

std::uint64_t hash_of(std::initializer_list<const char*> variables, std::uint64_t hash = 0) {
    for (const char* const variable : variables) {
        const char* const value = std::getenv(variable);
        hash = mix_hash(hash, value != nullptr ? value : "");
    }
    return hash;
}

Descriptor claim_socket() {
    return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0))
        .above_standard_streams();
}

// Such names have no permissions, so anyone could have taken this one. The kernel tells who listens on it.
std::optional<pid_t> holder_of_our_user(const sockaddr_un& address) {
    const Descriptor probe = claim_socket();
    // A true holder listens right after it has bound the name.
    for (int tries = 0;
         connect(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0;) {
        if (errno != ECONNREFUSED) {
            fail("cannot find out which process holds this rank: {}. If this is a child of a PE, start it "
                 "without the launcher's PMIX_ and PMI_ variables.",
                 std::generic_category().message(errno));
        }
        if (++tries == 100) {
            return std::nullopt;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    ucred holder{};
    socklen_t size = sizeof holder;
    // A PE that runs as root may give its children another user.
    const bool is_ours = getsockopt(probe.number(), SOL_SOCKET, SO_PEERCRED, &holder, &size) == 0 &&
                         (holder.uid == geteuid() || holder.uid == 0);
    return is_ours ? std::optional(holder.pid) : std::nullopt;
}

// The mark covers a child whose parent has ended. A holder in another PID namespace has the number 0.
bool was_started_by(pid_t holder) {
    pid_t ancestor = getppid();
    while (ancestor != holder && ancestor != 0) {
        std::ifstream status(fmt::format("/proc/{}/status", std::exchange(ancestor, 0)));
        for (std::string line; ancestor == 0 && std::getline(status, line);) {
            std::sscanf(line.c_str(), "PPid: %d", &ancestor);
        }
    }
    return ancestor == holder || marked_by == holder;
}

// A claim is a socket's name in the abstract namespace, which needs no file and ends with its process. Where
// another user has the name, the next one in a fixed order takes its place.
bool try_claim(std::uint64_t hash, int& holder, pid_t& rival) {
    for (Descriptor claim = claim_socket();; ++hash) {
        sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
        fmt::format_to(&address.sun_path[1], "isoshmem-rank-{:016x}", hash);
        if (bind(claim.number(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
            listen(claim.number(), SOMAXCONN);
            holder = claim.release();
            return true;
        }
        if (errno != EADDRINUSE) {
            return true;
        }
        if (const std::optional<pid_t> other = holder_of_our_user(address)) {
            rival = was_started_by(*other) ? rival : *other;
            return false;
        }
    }
}

} // namespace

void mark_descendants() {
    constexpr const char* variable = "ISOSHMEM_ANCESTOR";
    marked_by = number_in(variable);
    setenv(variable, std::to_string(getpid()).c_str(), 1);
}

RankClaim claim_rank() {
    if (!result) {
        // Every job of Hydra's has the same numbers in its variables, but sockets of its own.
        struct stat connection{};
        const bool is_open =
            fstat(number_in("PMI_FD").value_or(-1), &connection) == 0 && S_ISSOCK(connection.st_mode);
        RankClaim claim;
        claim.pmix =
            has_pmix_server() &&
            try_claim(hash_of({"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_URI2"}), held[0], claim.rival);
        claim.pmi = has_pmi_server() &&
                    ((!is_open && std::getenv("PMI_PORT") == nullptr) ||
                     try_claim(hash_of({"PMI_PORT", "PMI_ID"}, connection.st_ino), held[1], claim.rival));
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
