/* The place of <shmem.h> before OpenSHMEM 1.1. */
#include "../shmem.h"
