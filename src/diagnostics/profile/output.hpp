// The files of a profile while the PEs' measurements come in.
#pragma once

#include "diagnostics/profile/directory.hpp"
#include "diagnostics/profile/summary.hpp"
#include "diagnostics/profile/trace.hpp"

namespace isoshmem::profile {

/// A trace that cannot be written is given up, and its room goes to the report.
class Output {
public:
    Output(const Directory& directory, const JobFacts& facts);

    void add(int pe, int node, const PeProfile& measured);

    /// Prints the findings, and returns what else to tell the user.
    std::string publish();

private:
    struct Trace {
        Trace(const Directory& directory, Nanoseconds origin);

        Draft draft;
        TraceWriter writer;
    };

    /// False if the step failed, and the trace is gone.
    bool try_with_trace(const std::function<void()>& step);

    std::optional<std::filesystem::path> write_files();

    const Directory& directory_;
    Summary summary_;
    std::unique_ptr<Trace> trace_;
    std::string why_no_trace_;
};

} // namespace isoshmem::profile
