/* oshcc also searches the folder above, so that <mpp/shmemx.h> is never the one that mpicc adds. */
#include "../../shmemx.h"
