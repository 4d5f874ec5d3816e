// The few things in a profile that are most worth changing. Pure logic.
#pragma once

#include "diagnostics/profile/summary.hpp"

namespace isoshmem::profile {

struct Finding {
    const char* kind; ///< as in the JSON
    SourcePlace place;
    int percent; ///< of the time
    int pe;
    std::string text; ///< a sentence with the place and the share
    std::string remedy;
};

/// At most three, each with a tenth of the time or more, by falling share.
std::vector<Finding> findings_in(const Summary& summary);

} // namespace isoshmem::profile
