/* A shared library with static data of its own. */
static long global;

long* library_global(void) {
    return &global;
}
