// Each line that ends in "// refused" must give one short error, and the rest none. See misuse.cmake.
#include <shmem/pgas.hpp>

#include <bitset>
#include <complex>
#include <list>
#include <source_location>

struct padded {
    char a;
    long b;
    bool operator==(const padded&) const = default;
};

struct incomparable {
    long a;
};

struct with_view {
    long id;
    std::string_view name;
};

struct with_late_view {
    char text[100'000];
    padded inner[2];
    std::optional<std::span<int>> numbers;
};

struct with_nested_view {
    int id;
    std::array<std::pair<int, with_view>, 2> records;
};

struct short_text {
    short_text() = default;
    short_text(std::string_view) {}
    char bytes[8];
};

struct anything {
    anything() = default;
    anything(auto) {}
    int value;
};

struct harmless_plain_type {
    short_text text;
    anything any;
    std::optional<short_text> maybe;
    std::ranges::iota_view<int, int> numbers;
    shmem::global_ptr<harmless_plain_type> next;
    unsigned bits : 3;
};

struct with_cookie {
    long id;
    void* cookie;
};

struct with_nested_pointer {
    int ids[3];
    std::pair<int, const char*> name;
};

struct vouched_cookie_type {
    long id;
    void* cookie;
};
template <>
inline constexpr bool shmem::enable_pointer_fields<vouched_cookie_type> = true;

struct vouched_nested_type {
    vouched_cookie_type cookie;
};

static_assert(!shmem::transferable<with_view> && !shmem::transferable<with_late_view>);
static_assert(!shmem::transferable<with_nested_view> && !shmem::packable<std::vector<with_view>>);
static_assert(!shmem::packable<std::optional<std::string_view>>);
static_assert(!shmem::transferable<std::variant<int, std::string_view>>);
static_assert(shmem::transferable<harmless_plain_type>);
static_assert(!shmem::transferable<with_cookie> && !shmem::transferable<with_nested_pointer>);

template <class T>
struct holder {
    long a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, aa, ab, ac, ad, ae, af, ag;
    T last[2];
};

class private_pointer {
    [[maybe_unused]] const char* text_ = nullptr;
};

struct with_reference {
    int number;
    std::reference_wrapper<const int> same = number;
};

template <class T>
constexpr bool is_refused_anywhere =
    !shmem::packable<T> && !shmem::packable<holder<T>> && !shmem::packable<std::pair<int, T>> &&
    !shmem::packable<std::array<T, 2>> && !shmem::packable<std::vector<T>> &&
    !shmem::packable<holder<std::optional<T>>> && !shmem::packable<std::variant<int, T>> &&
    !shmem::packable<std::tuple<std::string, holder<holder<T>>>>;

static_assert(is_refused_anywhere<std::error_code> && is_refused_anywhere<std::error_condition>);
static_assert(is_refused_anywhere<private_pointer> && is_refused_anywhere<with_reference>);
static_assert(is_refused_anywhere<std::source_location> && is_refused_anywhere<std::list<int>::iterator>);
static_assert(is_refused_anywhere<std::pmr::polymorphic_allocator<int>>);
static_assert(!shmem::packable<std::optional<std::type_index>>);
static_assert(shmem::transferable<holder<std::complex<double>>> && shmem::transferable<std::bitset<100>>);
static_assert(shmem::transferable<holder<std::chrono::system_clock::time_point>>);
static_assert(shmem::transferable<vouched_cookie_type> && shmem::transferable<vouched_nested_type>);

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
    shmem::aggregator<with_view>* records;                              // refused
    shmem::unordered_map<long, with_nested_view>* nested;               // refused
    numbers.visit(0, [&team](long&) { team.barrier(); });               // refused
    numbers.visit(0, +[](long&) {});                                    // refused
    *narrow += 1;                                                       // refused
    *real |= 1;                                                         // refused
    *constant += 1;                                                     // refused
    shmem::reduce_nb(team, std::vector<long>(1));                       // refused
    shmem::reduce_nb(team, symmetric, std::minus{});                    // refused
    shmem::array<std::error_code>* codes;                               // refused
    numbers[0] %= 2.5;                                                  // refused
    shmem::put(symmetric, std::vector<long>(1), 0);
}

void misuse([[maybe_unused]] shmem::rpc& calls) {
#ifdef ERROR_CODE
    calls.call(0, [] { return std::error_code(); }).get();
#endif
#ifdef CHAR_ARRAY
    char bytes[4] = {1, 0, 2, 3};
    calls.post(0, [](std::string_view) {}, bytes);
#endif
}
