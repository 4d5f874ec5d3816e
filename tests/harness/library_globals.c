/* A shared library with static data of its own. */
static long global;

/* An executable that names this gets a copy of it in its own static data. */
long library_array[64];

long* library_global(void) {
    return &global;
}
