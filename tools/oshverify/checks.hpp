// Tries to make the network break OpenSHMEM's guarantees. All PEs act on their targets at once.
#pragma once

#include "oshverify/job.hpp"
#include "oshverify/report.hpp"

namespace isoshmem::oshverify {

/// Collective. Every PE gets the same results.
std::vector<Check> run_checks(const Job& job);

} // namespace isoshmem::oshverify
