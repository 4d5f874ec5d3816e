// oshcc and oshc++ in the build tree. tests/install has them in installations.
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
    CHECK(contains(succeed({oshcc, "-E", ring},
                           {"PATH=" BUILD_DIR "/bin:/usr/bin:/bin", "SHMEM_CC=oshcc", "OSHMEM_CC=oshcc"}),
                   "shmem_init"));
    const Outcome missing = run({.argv = {oshcc, "a.c"}, .environment = {"SHMEM_CC=no-such-compiler"}});
    CHECK(missing.status == 127);
    CHECK(contains(missing.err, "SHMEM_CC"));
}

TEST_CASE("The wrappers answer to Open MPI's names, variables and queries", "[wrappers]") {
    const auto compiler = [](const std::string& name, const Words& environment) {
        return succeed({BUILD_DIR "/bin/" + name, "--showme:command"}, environment);
    };
    const Words theirs{"SHMEM_CC", "SHMEM_CXX=", "OSHMEM_CC=their-c", "OSHMEM_CXX=their-c++"};
    for (const char* name : {"oshcc", "shmemcc"}) {
        CHECK(compiler(name, theirs) == "their-c\n");
    }
    for (const char* name : {"oshc++", "oshcxx", "oshCC", "shmemc++", "shmemcxx", "shmemCC"}) {
        CHECK(compiler(name, theirs) == "their-c++\n");
    }
    CHECK(compiler("oshcc", {"SHMEM_CC=ours", "OSHMEM_CC=theirs"}) == "ours\n");
    CHECK(compiler("oshc++", {"SHMEM_CXX=ours", "OSHMEM_CXX=theirs"}) == "ours\n");

    CHECK(contains(succeed({oshcc, "--showme:incdirs"}), "/include"));
    CHECK(contains(succeed({oshcc, "-showme:libdirs"}), "/lib"));
    CHECK(succeed({oshcc, "--showme:libs"}) == "shmem-pgas shmem-local shmem m dl\n");
    CHECK(succeed({oshcc, "--showme:version"}) == "oshcc: Isoshmem " ISOSHMEM_VERSION " (Language: C)\n");
    const Outcome unknown = run({.argv = {oshcc, "--showme:everything"}});
    CHECK(unknown.status == 2);
    CHECK(contains(unknown.err, "--showme:help"));
}

TEST_CASE("Other libraries' names are there for a program that does not define them", "[wrappers]") {
    const Scratch scratch;
    const char* const source = FIXTURES "/old_names.c";
    const char* const launcher = BUILD_DIR "/bin/oshrun";
    const auto first_line = [&](const char* wrapper, const char* language, const char* level,
                                const char* macro) {
        succeed({wrapper, "-Wall", "-Wextra", "-Werror", level, macro, "-x", language, source, "-o",
                 scratch / "a"});
        return sorted_lines(succeed({launcher, "--launcher", "local", "-n", "2", scratch / "a"})).at(0);
    };
    for (const auto& [wrapper, language] : {std::pair{oshcc, "c"}, std::pair{oshcxx, "c++"}}) {
        for (const char* const level : {"-O0", "-O2"}) {
            CHECK(first_line(wrapper, language, level, "-DNONE") == "PE 0 of 2, clock runs");
            CHECK(first_line(wrapper, language, level, "-DOWN_VARIABLES") == "PE 0 of 2, clock runs");
            CHECK(first_line(wrapper, language, level, "-DOWN_FUNCTIONS=") == "PE 10 of 2, clock is ours");
            CHECK(first_line(wrapper, language, level, "-DOWN_FUNCTIONS=static") ==
                  "PE 10 of 2, clock is ours");
        }
    }
}

TEST_CASE("Options that change a type give the right result, or an error", "[wrappers]") {
    const Scratch scratch;
    const char* const source = FIXTURES "/char_sign.c";
    const char* const launcher = BUILD_DIR "/bin/oshrun";
    for (const auto& [wrapper, language] : {std::pair{oshcc, "c"}, std::pair{oshcxx, "c++"}}) {
        for (const auto& [option, largest] :
             {std::pair{"-funsigned-char", "200"}, std::pair{"-fsigned-char", "1"}}) {
            succeed({wrapper, option, "-Wall", "-Werror", "-x", language, source, "-o", scratch / "a"});
            CHECK(lines_of(succeed({launcher, "--launcher", "local", "-n", "2", scratch / "a"})) ==
                  Words{largest, largest});
        }
    }
    const auto check_refusal = [](const char* option, const char* words) {
        const Outcome outcome = run({.argv = {oshcc, option, "-fsyntax-only", ring}});
        CAPTURE(outcome);
        CHECK(outcome.status != 0);
        CHECK(contains(outcome.err, words));
    };
    check_refusal("-fpack-struct", "fpack_struct");
    check_refusal("-fpack-struct=4", "fpack_struct");
#ifdef __x86_64__
    check_refusal("-mlong-double-64", "long double");
    check_refusal("-mlong-double-128", "long double");
#endif
}

TEST_CASE("A static link is refused with the reason", "[wrappers]") {
    const Outcome outcome = run({.argv = {oshcc, "-static", ring}});
    CHECK(outcome.status == 2);
    CHECK(contains(outcome.err, "UCX"));
    CHECK(contains(succeed({oshcc, "-static", "-E", ring}), "shmem_init"));
}

TEST_CASE("Every kind of output builds and runs", "[wrappers]") {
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
