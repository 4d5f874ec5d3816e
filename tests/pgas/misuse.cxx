// Each line that ends in "// refused" must give one short error, and the rest none. See misuse.cmake.
#include <shmem/pgas.hpp>

#include <list>

struct padded {
    char a;
    long b;
    bool operator==(const padded&) const = default;
};

struct incomparable {
    long a;
};

static_assert(std::is_trivially_copyable_v<shmem::global_ptr<long>>);
static_assert(std::ranges::contiguous_range<shmem::symmetric_array<long>>);
static_assert(std::ranges::forward_range<decltype(shmem::unordered_map<std::string, long>().local())>);

void misuse(shmem::array<long>& numbers, shmem::global_ptr<short> narrow, shmem::global_ptr<double> real,
            shmem::global_ptr<const long> constant, std::span<long> symmetric, shmem::team team) {
    shmem::array<std::string>* strings;                                 // refused
    shmem::queue<int*>* pointers;                                       // refused
    shmem::aggregator<std::pair<int, std::string_view>>* views;         // refused
    shmem::unordered_map<long, std::list<int>>* lists;                  // refused
    shmem::unordered_set<padded>* unhashable;                           // refused
    shmem::unordered_set<incomparable>* unequal;                        // refused
    shmem::aggregator<long>(team, [](std::string_view) {});             // refused
    narrow.fetch_add(1);                                                // refused
    real.fetch_or(1);                                                   // refused
    constant.store(1);                                                  // refused
    shmem::put(symmetric, std::vector<int>(1), 0);                      // refused
    shmem::put_nbi(symmetric, std::vector<long>(1), 0);                 // refused
    shmem::get(std::span<const long>(), symmetric, 0);                  // refused
    numbers.scatter_add(std::vector<double>(), 1);                      // refused
    shmem::sort(numbers, [](long) { return true; });                    // refused
    shmem::put(symmetric, std::vector<long>(1), 0);
}
