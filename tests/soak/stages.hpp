// The workload's stages. Each PE prints one line as it enters each, which is how the soak finds its moment.
#pragma once

#include <array>

namespace isoshmem::test::soak {

enum class Stage { launch, init, work, more_work, finalize, exit };

/// What follows "PE 3 " in the line. Nobody announces the launch.
inline constexpr std::array announcements{"",          "starts",       "has joined", "is half way",
                                          "finalizes", "has finalized"};

inline const char* announcement_of(Stage stage) {
    return announcements.at(static_cast<std::size_t>(stage));
}

/// Begins the message of a PE that has found wrong data, which no fault excuses.
inline constexpr const char* wrong_result = "wrong result";

} // namespace isoshmem::test::soak
