// What Valgrind and LeakSanitizer need from us when the user runs a PE under them.
#pragma once

namespace isoshmem {

bool runs_under_valgrind();

/// LeakSanitizer will not report what any thread allocates while one of these lives. Without it, this does
/// nothing.
class LeakPardon {
public:
    LeakPardon();
    LeakPardon(const LeakPardon&) = delete;
    LeakPardon& operator=(const LeakPardon&) = delete;
    ~LeakPardon();
};

} // namespace isoshmem
