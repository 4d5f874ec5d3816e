// What the detector's files share: the lock that makes a PE's threads one timeline.
#pragma once

#include "diagnostics/races/detector.hpp"

namespace isoshmem::races {

// These outlive a detector, since any thread's hook may run while another thread finalizes.
inline constinit SpinLock timeline;
inline constinit std::atomic<Detector*> current_detector = nullptr;

// A signal handler, or an instrumented malloc, can run a hook in the midst of the detector.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool is_in_detector = false;
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool has_unfinished_call = false;

/// A thread's hold on the timeline.
class Detector::Turn {
public:
    Turn() {
        is_in_detector = true;
        timeline.lock();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
        timeline.unlock();
        is_in_detector = false;
    }
};

} // namespace isoshmem::races
