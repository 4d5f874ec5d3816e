// PMIx: oshrun, Open MPI's and PRRTE's launchers, srun --mpi=pmix and jsrun.
#pragma once

#include "job/bootstrap/bootstrap.hpp"

namespace isoshmem {

/// Only once in a process, because PMIx cannot be initialised twice without damage to its data.
std::unique_ptr<Bootstrap> connect_by_pmix();

/// Sets what this PE tells oshrun when asked what it is doing. `answer` runs on a thread of its own.
void answer_inquiries_with(std::string (*answer)());

} // namespace isoshmem
