/* Globals act as private memory does, though other PEs map them. With SHMEM_SHARE_STATIC_DATA=off the kernel
 * itself gives the answers, which shows that they are the right ones. The argument names one of the cases. */
#include <shmem.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 65536L

static _Alignas(PAGE) char zeroed[3 * PAGE];
static _Alignas(PAGE) char initialised[2 * PAGE] = {[0] = 5, [2 * PAGE - 1] = 6};
static int (*volatile advise_by_pointer)(void*, size_t, int) = madvise;

static void check(int holds, const char* what) {
    if (!holds) {
        fprintf(stderr, "FAILED: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static char at(const char* byte) {
    return *(const volatile char*)byte;
}

static void check_reachable(char* byte, const char* what) {
    shmem_barrier_all();
    shmem_char_p(byte, 42, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    check(at(byte) == 42, what);
}

static int status_of(pid_t child) {
    int status = -1;
    check(child > 0 && waitpid(child, &status, 0) == child, "the child ends");
    return status;
}

static int discard(int way, char* page) {
    switch (way) {
    case 0:
        return madvise(page, PAGE, MADV_DONTNEED);
    case 1:
        return advise_by_pointer(page, PAGE - 1, MADV_DONTNEED);
    case 2:
        return (int)syscall(SYS_madvise, page, PAGE, MADV_DONTNEED);
    case 3:
        return mprotect(page, PAGE, PROT_NONE) | madvise(page, PAGE, MADV_DONTNEED) |
               mprotect(page, PAGE, PROT_READ | PROT_WRITE);
    default:
        return mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
               page;
    }
}

static void discarding(void) {
    memset(zeroed, 7, sizeof zeroed);
    check(discard(0, zeroed) == 0 && at(zeroed) == 0, "a page is discarded before shmem_init");
    shmem_init();
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    check((shmem_ptr(zeroed, next) != NULL) == (getenv("TEST_MAPPED") != NULL), "peers map the globals");
    for (int way = 0; way < 5; ++way) {
        memset(zeroed, 7, sizeof zeroed);
        check(discard(way, zeroed + PAGE) == 0, "discarding succeeds");
        check(at(zeroed + PAGE) == 0 && at(zeroed + 2 * PAGE - 1) == 0, "the page holds zeros");
        check(at(zeroed + PAGE - 1) == 7 && at(zeroed + 2 * PAGE) == 7, "its neighbours stay");
        check_reachable(zeroed + PAGE, "a put reaches a discarded page");
    }
    memset(initialised, 7, sizeof initialised);
    check(madvise(initialised, sizeof initialised, MADV_DONTNEED) == 0, "discarding values succeeds");
    check(at(initialised) == 5 && at(initialised + 1) == 0 && at(initialised + 2 * PAGE - 1) == 6,
          "the initial values are back");
    check_reachable(initialised, "a put reaches the initial values");

    check(madvise(zeroed + PAGE, PAGE, MADV_FREE) == 0, "MADV_FREE succeeds");
    check(madvise(zeroed + 1, PAGE, MADV_DONTNEED) != 0 && errno == EINVAL, "an odd address is refused");
    check(madvise(zeroed, PAGE, MADV_REMOVE) != 0 && at(zeroed + 1) == 7, "MADV_REMOVE is refused");
}

static void forking(void) {
    shmem_init();
    zeroed[0] = 1;
    for (int way = 0; way < 3; ++way) {
#if __GLIBC_PREREQ(2, 34)
        const pid_t child = way == 0   ? fork()
                            : way == 1 ? _Fork()
                                       : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#else
        const pid_t child = way == 0 ? fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#endif
        if (child == 0) {
            _exit(++*(volatile char*)zeroed == 2 ? 0 : 1);
        }
        check(status_of(child) == 0 && at(zeroed) == 1, "a child has a copy of its own");
    }
    check(mprotect(zeroed + PAGE, PAGE, PROT_READ) == 0, "a page is protected");
    const pid_t child = fork();
    if (child == 0) {
        const int source = open("/dev/zero", O_RDONLY);
        _exit(read(source, zeroed + PAGE, 1) < 0 && read(source, zeroed, 1) == 1 ? 0 : 1);
    }
    check(status_of(child) == 0, "a child inherits the protection");
}

/* As the verbs library does with all that it registers, on a kernel before 5.12. */
static void forking_when_registered(void) {
    shmem_init();
    char* const block = shmem_align(PAGE, PAGE);
    block[0] = 3;
    zeroed[PAGE] = 4;
    check(madvise(block, PAGE, MADV_DONTFORK) == 0 && madvise(zeroed + PAGE, PAGE, MADV_DONTFORK) == 0,
          "the pages are marked");
    const pid_t child = fork();
    if (child == 0) {
        _exit(at(block) == 3 && (*(volatile char*)(zeroed + PAGE))++ == 4 && at(initialised) == 5 ? 0 : 1);
    }
    check(status_of(child) == 0, "the child has the heap and the globals");
    check(at(zeroed + PAGE) == 4, "its globals are its own");
}

static void map_file_over_global(void) {
    const int file = memfd_create("test", 0);
    check(ftruncate(file, PAGE) == 0 && write(file, "\11", 1) == 1, "a file is made");
    check(mmap(zeroed, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == zeroed &&
              at(zeroed) == 9,
          "the global shows the file");
}

int main(int argc, char** argv) {
    const char* const name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "discard") == 0) {
        discarding();
    } else if (strcmp(name, "fork") == 0) {
        forking();
    } else if (strcmp(name, "registered") == 0) {
        forking_when_registered();
    } else if (strcmp(name, "map-early") == 0) {
        map_file_over_global();
        shmem_init();
        check_reachable(zeroed, "a put reaches the file");
    } else {
        shmem_init();
        map_file_over_global();
    }
    shmem_finalize();
}
