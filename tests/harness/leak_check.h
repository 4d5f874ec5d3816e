/* What test programs tell LeakSanitizer. Those that link this also have no leak check in a forked child,
 * where it would wait for the parent's threads. */
#pragma once

#ifdef __cplusplus
extern "C"
#endif
    /* UCX will not be shut down. It keeps its connections in memory that the leak check does not read, so
     * what they point to is not reported. An exit with a status other than 0 implies this. */
    void
    will_exit_without_finalize(void); // NOLINT(modernize-redundant-void-arg): C includes this too
