// How oshrun asks the PEs what they are doing: by a PMIx event, which each answers by publishing a string.
#pragma once

namespace isoshmem::inquiry {

/// The event's code is this far below PMIX_EXTERNAL_ERR_BASE.
constexpr int event_offset = 2;

constexpr const char* answer_key = "isoshmem.whereabouts";

} // namespace isoshmem::inquiry
