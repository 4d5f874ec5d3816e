// PMIx and UCX crash when they run short of files or memory as they start. Trying first gives a message.
#pragma once

#include <string_view>

namespace isoshmem {

/// Throws an Error unless `library` could now open that many files, start a thread and allocate a few MiB.
void require_headroom(std::string_view library, int files);

} // namespace isoshmem
