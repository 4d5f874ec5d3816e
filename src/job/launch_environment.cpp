#include "job/launch_environment.hpp"

#include "base/error.hpp"

#include <dlfcn.h>

#include <cstdlib>

namespace isoshmem {
namespace {

int number_in(const char* variable) {
    const char* const text = std::getenv(variable);
    return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : 0;
}

} // namespace

bool has_pmix_server() {
    return std::getenv("PMIX_NAMESPACE") != nullptr;
}

bool under_oshrun() {
    return std::getenv("ISOSHMEM_OSHRUN") != nullptr && has_pmix_server();
}

int announced_pe() {
    return number_in(std::getenv("PMIX_RANK") != nullptr ? "PMIX_RANK" : "SLURM_PROCID");
}

// Without this, each task of such a launcher would run as a job of its own.
void refuse_launcher_without_pmix() {
    if (const int tasks = number_in("SLURM_STEP_NUM_TASKS"); tasks > 1) {
        fail("Slurm started {} tasks with no PMIx server. Use oshrun, or srun --mpi=pmix.", tasks);
    }
    for (const char* variable : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE"}) {
        if (number_in(variable) > 1) {
            fail("the launcher set {}={} but has no PMIx server. Use oshrun.", variable, number_in(variable));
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

// Open MPI 4's mpirun deadlocks for good on an event that it should relay, at least with PMIx 4.2.
bool launcher_survives_events() {
    return under_oshrun() || std::getenv("OMPI_MCA_orte_hnp_uri") == nullptr;
}

} // namespace isoshmem
