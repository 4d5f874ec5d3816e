#include "job/launch_environment.hpp"

#include "base/error.hpp"
#include "job/machine.hpp"
#include "job/memory_checkers.hpp"
#include "job/rank_claim.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <list>
#include <vector>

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
    if (runs_under_sanitizer()) {
        setenv("UCX_MEM_EVENTS", "no", 0);
    }
}

// setenv may free the array that another thread is reading. So this makes a new one, and frees none.
void set_default_variable(const std::string& name, const std::string& value) {
    static auto& texts = *new std::list<std::string>;
    static auto& arrays = *new std::list<std::vector<char*>>;
    const char* const old = std::getenv(name.c_str());
    const auto holds_old = [&](const std::string& text) { return text.c_str() + name.size() + 1 == old; };
    if (old != nullptr && (old == value || std::ranges::none_of(texts, holds_old))) {
        return;
    }
    std::vector<char*>& array = arrays.emplace_back(1, texts.emplace_back(name + '=' + value).data());
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (!std::string_view(*entry).starts_with(name + '=')) {
            array.push_back(*entry);
        }
    }
    array.push_back(nullptr);
    std::atomic_ref(environ).store(array.data(),
                                   std::memory_order_release); // getenv's loads depend on this one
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
