/* oshcc also searches the folder above, so that <mpp/pshmem.h> is never the one that mpicc adds. */
#include "../../pshmem.h"
