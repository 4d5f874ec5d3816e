// trace.json, in the Trace Event Format that Perfetto reads. A PE is a process there.
#pragma once

#include "diagnostics/profile/data.hpp"

#include <functional>
#include <string_view>

namespace isoshmem::profile {

/// Writes as it goes, so its memory does not grow with the trace.
class TraceWriter {
public:
    using Sink = std::function<void(std::string_view)>;

    /// No event starts before `origin`.
    TraceWriter(Nanoseconds origin, Sink sink);

    void add(int pe, int node, const PeProfile& profile);
    void finish();

private:
    void write(std::string_view event);

    Nanoseconds origin_;
    Sink sink_;
    bool is_empty_ = true;
};

} // namespace isoshmem::profile
