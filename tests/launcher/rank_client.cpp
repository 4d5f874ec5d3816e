// Shows what the library makes of its launcher.
//
//   rank_client                   print "RANK of SIZE, N here"
//   rank_client claim [COMMAND]   print whether the rank is this process's, and hold it while the command
//   runs rank_client squat COMMAND     claim it as another user, and hold it while the command runs as this
//   one
#include "job/launcher.hpp"
#include "job/rank_claim.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

using namespace isoshmem;

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): that fails the test
    mark_descendants();
    if (argc == 1) {
        const Launcher& launcher = Launcher::instance();
        fmt::print("{} of {}, {} here\n", launcher.my_pe(), launcher.n_pes(),
                   launcher.pes_on_host().value_or(0));
        Launcher::disconnect();
        return 0;
    }
    constexpr uid_t nobody = 65534;
    const uid_t own = geteuid();
    if (seteuid(std::string_view(argv[1]) == "squat" ? nobody : own) != 0) {
        return 1;
    }
    fmt::print("{}\n", claim_rank().pmix ? "mine" : "taken");
    std::fflush(stdout);
    return seteuid(own) == 0 && (argc == 2 || std::system(argv[2]) == 0) ? 0 : 1;
}
