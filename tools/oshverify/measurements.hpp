// Latency, bandwidth and message rate from PE 0 to its target, while the other PEs wait.
#pragma once

#include "oshverify/job.hpp"
#include "oshverify/report.hpp"

namespace isoshmem::oshverify {

/// For PE 0 alone.
std::vector<Measurement> run_measurements(const Job& job);

} // namespace isoshmem::oshverify
