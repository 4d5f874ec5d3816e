// What Valgrind and LeakSanitizer need from us when the user runs a PE under them.
#pragma once

namespace isoshmem {

bool runs_under_valgrind();
bool runs_under_sanitizer();

/// LeakSanitizer will not report what any thread allocates while one of these lives. Without it, this does
/// nothing.
class LeakCheckDisabler {
public:
    LeakCheckDisabler();
    LeakCheckDisabler(const LeakCheckDisabler&) = delete;
    LeakCheckDisabler& operator=(const LeakCheckDisabler&) = delete;
    ~LeakCheckDisabler();
};

} // namespace isoshmem
