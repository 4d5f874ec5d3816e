#include "job/launch_environment.hpp"

#include "base/error.hpp"
#include "job/machine.hpp"
#include "job/rank_claim.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>

namespace isoshmem {
namespace {

/// How a launcher tells its tasks that they are not alone, and what makes it offer a protocol of ours.
struct LauncherSigns {
    const char* name;
    const char* size; ///< variables, or null
    const char* rank;
    const char* remedy;
};

// Those that may run within another's allocation come first.
constexpr std::array<LauncherSigns, 8> launchers{{
    {"PALS", "PALS_LOCAL_SIZE", "PALS_RANKID", "Use mpiexec --pmi=pmix, or set PALS_PMI=pmix."},
    {"ALPS", nullptr, "ALPS_APP_PE", "Call shmemx_init_mpi in an MPI program, or use oshrun."},
    {"jsrun", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK", "Leave its PMIX_ variables set, or use oshrun."},
    {"Flux", "FLUX_JOB_SIZE", "FLUX_TASK_RANK", "Use flux run -o pmi=simple."},
    {"mpirun_rsh", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "Use mpiexec.hydra, or oshrun."},
    {"mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "Use oshrun."},
    {"Slurm", "SLURM_STEP_NUM_TASKS", nullptr, "Use oshrun, srun --mpi=pmix or srun --mpi=pmi2."},
    {"a launcher", "PMI_SIZE", "PMI_RANK", "Use oshrun, or the launcher's option for PMIx."},
}};

} // namespace

std::optional<int> number_in(const char* variable) {
    const char* const text = variable != nullptr ? std::getenv(variable) : nullptr;
    return text != nullptr ? std::optional(static_cast<int>(std::strtol(text, nullptr, 10))) : std::nullopt;
}

bool has_pmi_server() {
    return std::getenv("PMI_FD") != nullptr || std::getenv("PMI_PORT") != nullptr;
}

bool has_pmix_server() {
    return std::getenv("PMIX_NAMESPACE") != nullptr;
}

bool under_oshrun() {
    return std::getenv("ISOSHMEM_OSHRUN") != nullptr && has_pmix_server();
}

int announced_pe() {
    for (const char* const variable :
         {"PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE", "SLURM_PROCID"}) {
        if (const std::optional<int> rank = number_in(variable)) {
            return *rank;
        }
    }
    return 0;
}

void prepare_environment() {
    if (thread_count() != 1) {
        return;
    }
    if (has_pmix_server() || has_pmi_server()) {
        mark_descendants();
    }
    // PMIx_Init would do this itself.
    if (const char* const mode = std::getenv("PMIX_SECURITY_MODE")) {
        setenv("PMIX_MCA_psec", mode, 0);
    }
    // UCX's hooks on mmap and its kin crash in a sanitizer's versions of those. Only its registration cache
    // needs them.
    if (dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != nullptr) {
        setenv("UCX_MEM_EVENTS", "no", 0);
    }
}

// Without this, each task of such a launcher would run as a job of its own.
void refuse_unknown_launcher() {
    for (const auto& [name, size, rank, remedy] : launchers) {
        const bool by_size = number_in(size) > 1;
        if (const char* const variable = by_size ? size : rank; by_size || number_in(rank) > 0) {
            fail("{} started several tasks ({}={}), but offers neither PMIx nor PMI. {}", name, variable,
                 number_in(variable).value_or(0), remedy);
        }
    }
}

// The PEs could connect again, but under mpirun they would not get each other's data.
void refuse_start_after_mpi() {
    const auto mpi_finalized = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, "MPI_Finalized"));
    int finalized = 0;
    if (mpi_finalized != nullptr && mpi_finalized(&finalized) == 0 && finalized != 0) {
        fail("MPI_Finalize has closed the connection to the launcher. Call shmem_init before it.");
    }
}

} // namespace isoshmem
