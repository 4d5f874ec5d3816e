/* oshcc also searches the folder above, so that <mpp/shmem.h> is never the one that mpicc adds. */
#include "../../shmem.h"
