// The system calls that treat shared memory differently from private memory. Where one touches shared static
// data, it is given the effect that it would have had without the sharing.
#pragma once

namespace isoshmem {

/// Redirects those calls, in the images that are loaded now, if the static data is shared.
void intercept_static_data_calls();

} // namespace isoshmem
