#include "cores.h"

#include "measure.h"

#include <sched.h>
#include <stdio.h>

// Names a core by its first hardware thread.
static int core_of(int cpu) {
    char path[96];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    int core = cpu;
    FILE* siblings = fopen(path, "r");
    if (siblings) {
        if (fscanf(siblings, "%d", &core) != 1) {
            core = cpu;
        }
        fclose(siblings);
    }
    return core;
}

void choose_two_cpus(int cpus[2]) {
    cpu_set_t allowed;
    require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "read the CPU affinity");
    cpus[0] = cpus[1] = -1;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (!CPU_ISSET((size_t)cpu, &allowed)) {
            continue;
        }
        if (cpus[0] < 0) {
            cpus[0] = cpu;
        }
        cpus[1] = cpu;
        if (core_of(cpu) != core_of(cpus[0])) {
            return;
        }
    }
}

void pin_this_thread(int cpu) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    require(sched_setaffinity(0, sizeof only, &only) == 0, "pin a thread to its core");
}
