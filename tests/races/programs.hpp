// The test programs of this folder, and the lines of their sources.
#pragma once

#include "harness/catch.hpp"
#include "scenarios/job.hpp"

#include <fstream>

namespace isoshmem::test {

inline std::string program(const std::string& name) {
    return PROGRAM_DIRECTORY "/" + name;
}

inline Words source_lines(const std::string& name) {
    std::ifstream file(SOURCE_DIRECTORY "/" + name);
    REQUIRE(file);
    return lines_of(std::string(std::istreambuf_iterator<char>(file), {}));
}

} // namespace isoshmem::test
