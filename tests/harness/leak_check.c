#include "harness/leak_check.h"

#include <unistd.h>

static pid_t first_process;
static const char* suppressions = "";

__attribute__((constructor)) static void note_process(void) {
    first_process = getpid();
}

void will_exit_without_finalize(void) {
    suppressions = "leak:libucs.so";
}

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer calls these as it starts the check
int __lsan_is_turned_off(void) {
    return getpid() != first_process;
}

const char* __lsan_default_suppressions(void) {
    return suppressions;
}
// NOLINTEND(bugprone-reserved-identifier)
