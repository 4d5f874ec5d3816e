// A PE's children inherit the variables by which the launcher tells it its rank. So that none of them takes
// itself for that PE, the first process to use the variables claims them, for as long as it lives.
#pragma once

namespace isoshmem {

/// Which of the launchers' variables are this process's to use.
struct RankClaim {
    bool pmix = false;
    bool pmi = false;
    bool is_child_of_a_pe = false; ///< another process of this user has claimed some
    int rival = 0;                 ///< that process, if it did not start this one
};

/// Sets a variable by which the children of this process know it. No other thread may be running.
void mark_descendants();

/// The same result for the life of the process.
RankClaim claim_rank();

/// For a forked child, which inherits the claim's descriptors.
void drop_rank_claim();

} // namespace isoshmem
