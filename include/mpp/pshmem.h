/* The place of <pshmem.h> before OpenSHMEM 1.1. */
#include "../pshmem.h"
