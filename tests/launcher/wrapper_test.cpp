// oshcc and oshc++, in the build tree and in an installation that has been moved.
#include "launcher/scratch.hpp"

using namespace isoshmem::test;

namespace {

constexpr const char* oshcc = BUILD_DIR "/bin/oshcc";
constexpr const char* oshcxx = BUILD_DIR "/bin/oshc++";
constexpr const char* ring = FIXTURES "/ring.c";

// Returns the output of a command that must succeed.
std::string succeed(const Words& words, const Words& environment = {}) {
    const Outcome outcome = run({.argv = words, .environment = environment});
    CAPTURE(words, outcome);
    REQUIRE(outcome.status == 0);
    return outcome.out;
}

void check_ring(const std::string& oshrun, const std::string& program) {
    CHECK(sorted_lines(succeed({oshrun, "--launcher", "local", "-n", "2", program}, {"LD_LIBRARY_PATH"})) ==
          Words{"0 got 2", "1 got 0"});
}

} // namespace

TEST_CASE("Link flags are added only when linking", "[wrappers]") {
    CHECK(succeed({oshcc, "--showme", "a.c"}).ends_with("-lshmem -lm\n"));
    CHECK(contains(succeed({oshcc, "--showme", "-MD", "a.c"}), "-lshmem"));
    for (const char* option : {"-c", "-E", "-S", "-M", "-MM"}) {
        const std::string line = succeed({oshcc, "--showme", option, "a.c"});
        CHECK(contains(line, "/include"));
        CHECK(contains(line, "-pthread"));
        CHECK(!contains(line, "-lshmem"));
    }
    CHECK(!contains(succeed({oshcc, "--showme:compile"}), "-lshmem"));
    CHECK(contains(succeed({oshcc, "--showme:link"}), "-rpath"));
    CHECK(!contains(succeed({oshcc, "--showme:link"}), "/include"));
    CHECK(!succeed({oshcc, "--version"}).empty());
    succeed({oshcxx, "-v"});
}

TEST_CASE("The compiler can be replaced, and gets its arguments intact", "[wrappers]") {
    CHECK(
        succeed({oshcc, "-DA=\"b  *\"", "", "-c"}, {"SHMEM_CC=printf %s|"}).starts_with("-DA=\"b  *\"||-c|"));
    CHECK(succeed({oshcxx, "--showme", "it's"}, {"SHMEM_CXX=other"}).starts_with("other 'it'\\''s' "));
    const Outcome missing = run({.argv = {oshcc, "a.c"}, .environment = {"SHMEM_CC=no-such-compiler"}});
    CHECK(missing.status == 127);
    CHECK(contains(missing.err, "SHMEM_CC"));
}

TEST_CASE("Every kind of output builds and runs", "[install]") {
    const Scratch scratch;
    const std::string program = scratch / "ring";
    CHECK(contains(succeed({oshcc, "-E", ring}), "shmem_init"));
    CHECK(contains(succeed({oshcc, "-M", ring}), "shmem.h"));
    CHECK(contains(succeed({oshcc, "-S", ring, "-o", "-"}), "shmem_init"));
    succeed({oshcc, "-c", "-fPIE", ring, "-o", scratch / "ring.o"});
    succeed({oshcc, "-shared", "-fPIC", "-Wl,--no-undefined", ring, "-o", scratch / "libring.so"});
    for (const Words& build : {Words{oshcc, "-pie", scratch / "ring.o", "-o", program},
                               Words{oshcc, "-O2", "-fno-pie", "-no-pie", ring, "-o", program},
                               Words{oshcxx, "-x", "c++", ring, "-o", program}}) {
        succeed(build);
        check_ring(BUILD_DIR "/bin/oshrun", program);
    }
}

TEST_CASE("An installation works after it has been moved", "[install]") {
    const Scratch scratch;
    const std::string prefix = scratch / "moved, with a space";
    succeed({CMAKE_PROGRAM, "--install", BUILD_DIR, "--prefix", scratch / "first"});
    fs::rename(scratch / "first", prefix);
    fs::create_symlink(prefix + "/bin/oshcc", scratch / "link");

    succeed({scratch / "link", ring, "-o", scratch / "ring"});
    CHECK(contains(succeed({"ldd", scratch / "ring"}, {"LD_LIBRARY_PATH"}), prefix + "/lib/libshmem.so"));
    check_ring(prefix + "/bin/oshrun", scratch / "ring");
}
