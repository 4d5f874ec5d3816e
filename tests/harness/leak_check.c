#include "harness/leak_check.h"

#include <stdlib.h>
#include <unistd.h>

static pid_t first_process;
static const char* suppressions = "";

void will_exit_without_finalize(void) {
    suppressions = "leak:libucs.so";
}

// A PE that fails does not wait for the others to close its connections.
static void note_status(int status, void* unused) {
    (void)unused;
    if (status != 0) {
        will_exit_without_finalize();
    }
}

__attribute__((constructor)) static void note_process(void) {
    first_process = getpid();
    on_exit(note_status, NULL);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer calls these as it starts the check
int __lsan_is_turned_off(void) {
    return getpid() != first_process;
}

const char* __lsan_default_suppressions(void) {
    return suppressions;
}
// NOLINTEND(bugprone-reserved-identifier)
