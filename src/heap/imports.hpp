// The dynamic sections of the loaded images, and the slots through which they call other libraries.
#pragma once

#include <link.h>

#include <span>
#include <string_view>

namespace isoshmem {

/// The table that an entry of the dynamic section points to, or null. `base` is the image's load address.
const void* dynamic_table(ElfW(Addr) base, const ElfW(Dyn) * section, ElfW(Sxword) tag);

struct Redirection {
    std::string_view name;
    void* replacement;
};

/// Makes every image that is loaded now, except this library, call the replacements.
///
/// Exporting them under these names would not reach a program that has loaded the library indirectly. And
/// UCX, which looks such names up to patch the C library's code, would patch ours and miss the C library's
/// calls.
void redirect_imports(std::span<const Redirection> redirections);

} // namespace isoshmem
