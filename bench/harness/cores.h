// Placement of the threads and processes that a launcher does not place.
#pragma once

// Finds two CPUs that this process may use, on different cores if it can. With only one, both are that one.
void choose_two_cpus(int cpus[2]);

void pin_this_thread(int cpu);
