// usage: global_exit STATUS [OBSTACLE]
// Each PE leaves a line in every kind of buffer, and is then busy in its own way when the last one ends the
// job.
#include <shmem.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

namespace {

long never_set;
volatile long counter;
std::FILE* c_stream;
std::ofstream cxx_stream;

void be_busy(int pe, int status, const std::string& obstacle) {
    if (pe == shmem_n_pes() - 1) {
        shmem_global_exit(status);
    }
    if (obstacle == "returns") {
        std::exit(0);
    }
    if (pe == 0) {
        for (;;) {
            counter = counter + 1;
        }
    }
    if (pe == 1) {
        while (shmem_long_atomic_fetch(&never_set, 3) == 0) {
        }
    }
    pe == 2 ? shmem_long_wait_until(&never_set, SHMEM_CMP_NE, 0) : void(sleep(1000));
    std::puts("went on");
}

void raise_obstacle(const std::string& obstacle) {
    if (obstacle == "slow" || obstacle == "returns") {
        std::atexit([] { usleep(500'000); });
    } else if (obstacle == "stuck") {
        std::atexit([] { sleep(1000); });
    } else if (obstacle == "crash") {
        std::atexit(std::abort);
    } else if (obstacle == "barrier") {
        std::atexit(shmem_barrier_all);
    } else if (obstacle == "masked") {
        sigset_t all{};
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
    }
}

} // namespace

int main(int argc, char** argv) {
    std::ios::sync_with_stdio(false);
    shmem_init();
    const std::string pe = std::to_string(shmem_my_pe());
    const std::string obstacle = argc > 2 ? argv[2] : "";
    c_stream = std::fopen(("c." + pe).c_str(), "w");
    std::fputs("C\n", c_stream);
    cxx_stream.open("cxx." + pe);
    cxx_stream << "C++\n";
    std::cout << "cout\n";
    std::atexit([] { std::fputs("handler\n", c_stream); });
    if (pe == "0") {
        raise_obstacle(obstacle);
    }
    shmem_barrier_all();
    be_busy(shmem_my_pe(), std::atoi(argv[1]), pe == "0" ? obstacle : "");
}
