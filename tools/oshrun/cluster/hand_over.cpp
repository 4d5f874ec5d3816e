#include "oshrun/cluster/hand_over.hpp"

#include "oshrun/cluster/allocation.hpp"
#include "oshrun/error.hpp"
#include "oshrun/path_search.hpp"

#include <fmt/ranges.h>

#include <filesystem>

namespace isoshmem::oshrun {
namespace {

// Outside an allocation srun comes last: it would queue a new job where the user named hosts to use now. Flux
// comes before Slurm, since it may run within an allocation of Slurm's.
std::vector<Launcher> candidates(const Options& options, const Environment& inherited) {
    using enum Launcher;
    if (options.launcher != automatic) {
        return {options.launcher};
    }
    if (in_flux_allocation(inherited) && !options.host_list && !options.host_file) {
        return {flux};
    }
    if (in_slurm_allocation(inherited)) {
        return {srun, prterun, mpirun, hydra};
    }
    return {prterun, mpirun, hydra, srun};
}

// The mpirun of MPICH and its relatives is Hydra, which has other options.
bool is_hydra(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::path real = fs::canonical(path, ignored);
    return real.filename() != "orterun" && real.extension() != ".openmpi" &&
           fs::exists(real.parent_path() / "mpiexec.hydra", ignored) &&
           !fs::exists(real.parent_path() / "ompi_info", ignored);
}

} // namespace

const char* name_of(Launcher launcher) {
    switch (launcher) {
    case Launcher::srun:
        return "srun";
    case Launcher::prterun:
        return "prterun";
    case Launcher::hydra:
        return "mpiexec.hydra";
    case Launcher::flux:
        return "flux";
    default:
        return "mpirun";
    }
}

InstalledLauncher find_launcher(const Options& options, const Environment& inherited) {
    std::vector<const char*> names;
    for (const Launcher launcher : candidates(options, inherited)) {
        const auto path = search_path(names.emplace_back(name_of(launcher)), inherited);
        if (path && (launcher != Launcher::mpirun || !is_hydra(*path))) {
            return {.kind = launcher, .path = *path};
        }
    }
    throw Error(
        status_not_found,
        "there is no {} in PATH, and a job across machines needs a launcher. Install Open MPI (Debian: "
        "openmpi-bin), MPICH, PRRTE or Slurm on every host, or give --launcher local.",
        fmt::format("{}", fmt::join(names, " or ")));
}

} // namespace isoshmem::oshrun
