// Calls every routine of the tables in the public headers, in every kind of segment, and checks what it
// does. The arguments choose the spellings: exported, inlined, twin, generic or overloaded.
//
// Thousands of checks are stamped out here, so this program does without Catch2, whose macros would take
// minutes to compile. A failure names the routine.
#include "api/routines/atomics.hpp"
#include "api/routines/collectives.hpp"
#include "api/routines/transfers.hpp"
#include "api/routines/waits.hpp"

#include <map>

namespace isoshmem::test {
namespace {

// clang-format off

#define CHECK_AS(prefix, result, stem, family, E, parameters, arguments) \
    check##family<E>(Routine<result parameters>(trial, #prefix #stem, prefix##stem));
#define CHECK_BOTH_AS(prefix, result, stem, family, E, parameters, arguments) \
    CHECK_AS(prefix, result, stem, family, E, parameters, arguments) \
    check##family<E>(Routine<result parameters>(trial, #prefix "_ctx" #stem, prefix##_ctx##stem, trial.ctx));

#define EXPORTED(...) CHECK_AS(shmem, __VA_ARGS__)
#define EXPORTED_WITH_CTX(...) CHECK_BOTH_AS(shmem, __VA_ARGS__)
#define TWIN(...) CHECK_AS(pshmem, __VA_ARGS__)
#define TWIN_WITH_CTX(...) CHECK_BOTH_AS(pshmem, __VA_ARGS__)
#define INLINED(...) CHECK_AS(inlined, __VA_ARGS__)
#define INLINED_WITH_CTX(...) CHECK_BOTH_AS(inlined, __VA_ARGS__)
#define GENERIC(...) CHECK_AS(generic, __VA_ARGS__)
#define GENERIC_WITH_CTX(...) CHECK_BOTH_AS(generic, __VA_ARGS__)
#define OVERLOADED(...) CHECK_AS(overloaded, __VA_ARGS__)
#define OVERLOADED_WITH_CTX(...) CHECK_BOTH_AS(overloaded, __VA_ARGS__)

#define EVERY_TABLE(PLAIN, BOTH) \
    ISOSHMEM_RMA_TABLE(BOTH) \
    ISOSHMEM_SIGNAL_TABLE(BOTH) \
    ISOSHMEM_AMO_TABLE(BOTH) \
    ISOSHMEM_SYNC_TABLE(PLAIN) \
    ISOSHMEM_COLLECTIVE_TABLE(PLAIN) \
    ISOSHMEM_OLD_AMO_TABLE(PLAIN) \
    ISOSHMEM_OLD_SYNC_TABLE(PLAIN) \
    ISOSHMEM_OLD_COLLECTIVE_TABLE(PLAIN) \
    PLAIN(void, _wait_until, _wait_until, long, (long*, int, long), ())

void check_exported(const Trial& trial) { EVERY_TABLE(EXPORTED, EXPORTED_WITH_CTX) }
void check_twins(const Trial& trial) { EVERY_TABLE(TWIN, TWIN_WITH_CTX) }

void check_inlined(const Trial& trial) {
    INLINED_COUNTED_TABLE(INLINED_WITH_CTX)
    INLINED_SCALAR_TABLE(INLINED_WITH_CTX)
    INLINED_PLAIN_TABLE(INLINED)
}

void check_generics(const Trial& trial) {
    GENERIC_CTX_TABLE(GENERIC_WITH_CTX)
    GENERIC_PLAIN_TABLE(GENERIC)
}

void check_overloads(const Trial& trial) {
    GENERIC_CTX_TABLE(OVERLOADED_WITH_CTX)
    GENERIC_PLAIN_TABLE(OVERLOADED)
}

// clang-format on

void check_spelling(std::string_view name) {
    const std::map<std::string_view, void (*)(const Trial&)> spellings{{"exported", check_exported},
                                                                       {"twin", check_twins},
                                                                       {"inlined", check_inlined},
                                                                       {"generic", check_generics},
                                                                       {"overloaded", check_overloads}};
    expect(spellings.contains(name), "each argument names a spelling");
    for (const Segment segment : segments) {
        const Symmetric<std::byte> memory(Trial::arrays * Trial::array_bytes, segment);
        const Context ctx;
        spellings.at(name)({memory, ctx});
    }
}

} // namespace
} // namespace isoshmem::test

int main(int argc, char** argv) {
    using namespace isoshmem::test;
    shmem_init();
    expect_layout();
    expect(argc > 1, "at least one spelling is asked for");
    for (const char* const name : std::span(argv + 1, argv + argc)) {
        check_spelling(name);
    }
    shmem_finalize();
}
