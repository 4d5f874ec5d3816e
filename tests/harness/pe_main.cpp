// The entry point of tests in which every PE runs the same Catch2 test cases in the same order.
#include "harness/catch_session.hpp"
#include "harness/pe.hpp"

#include <cstdio>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace {

// Withholds Catch2's report until it tells of a failure, so that a good run prints nothing. Catch2 also
// reports a fatal signal as one, which names the test case that was running when a job is ended.
class FailureReport : public std::stringbuf {
public:
    void release() {
        released_ = true;
        std::fputs(str().c_str(), stderr);
        str({});
    }

private:
    int sync() override {
        if (released_ || view().find("FAILED") != std::string_view::npos) {
            release();
        }
        return 0;
    }

    bool released_ = false;
};

int run_until_first_failure(int argc, char** argv) {
    std::vector<std::string> words(argv, argv + argc);
    words.insert(words.end(), {"--abort", "--order", "decl"});
    if (ISOSHMEM_CATCH_MAJOR < 3) {
        words.insert(words.end(), {"--warn", "NoTests"});
    }
    std::vector<char*> arguments;
    arguments.reserve(words.size());
    for (std::string& word : words) {
        arguments.push_back(word.data());
    }

    FailureReport report;
    std::streambuf* const standard_output = std::cout.rdbuf(&report);
    const int status =
        isoshmem::test::run_catch_session(static_cast<int>(arguments.size()), arguments.data());
    std::cout.rdbuf(standard_output);
    if (status != 0) {
        report.release();
    }
    return status;
}

} // namespace

int main(int argc, char** argv) {
    using namespace isoshmem::test;
    if (int provided = 0; !uses_default_thread_level()) {
        expect(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 && provided == SHMEM_THREAD_MULTIPLE,
               "SHMEM_THREAD_MULTIPLE is granted");
    } else {
        shmem_init();
    }
    expect_layout();
    expect(run_until_first_failure(argc, argv) == 0, "every test case passes");
    shmem_finalize();
}
