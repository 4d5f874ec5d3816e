// A reference to an element acts as a T& does, and a minimum or maximum does not depend on its operands'
// order.
#include "pgas/teams.hpp"

#include <complex>

namespace isoshmem::test {
namespace {

// The plain variables must convert as a user's would.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"

/// Applies each operator to the element and to a plain variable, and counts the results that differ.
template <class T, class U>
int differences(const auto& element, T start, U operand) {
    int count = 0;
    const auto compare = [&](auto change) {
        T plain = start;
        element = start;
        const T expected = change(plain);
        const T given = change(element);
        count += given == expected && element.load() == plain ? 0 : 1;
    };
    compare([&](auto& x) -> T { return x = operand; });
    compare([&](auto& x) -> T { return x += operand; });
    compare([&](auto& x) -> T { return x -= operand; });
    compare([&](auto& x) -> T { return x *= operand; });
    compare([&](auto& x) -> T { return x /= operand; });
    if constexpr (std::is_integral_v<T> && std::is_integral_v<U>) {
        compare([&](auto& x) -> T { return x %= operand; });
        compare([&](auto& x) -> T { return x &= operand; });
        compare([&](auto& x) -> T { return x |= operand; });
        compare([&](auto& x) -> T { return x ^= operand; });
    }
    return count;
}

#pragma GCC diagnostic pop

template <class T, class U>
int differences(T start, U operand) {
    const auto pes = static_cast<std::size_t>(shmem::n_pes());
    shmem::array<T> array(pes);
    shmem::unordered_map<int, T> map;
    return differences(array[static_cast<std::size_t>(next_pe())], start, operand) +
           differences(map[shmem::my_pe()], start, operand);
}

TEST_CASE("an operand keeps its type", "[references]") {
    CHECK(differences(100L, 2.5) == 0);
    CHECK(differences(100L, -0.5) == 0);
    CHECK(differences(100L, 3U) == 0);
    CHECK(differences(4'000'000'000U, -7L) == 0);
    CHECK(differences(4'000'000'000U, (1L << 32) + 3) == 0);
    CHECK(differences(1.0F, 0x1.00000001p-24) == 0); // as a float it would be rounded away
    CHECK(differences(1.0F, 3U) == 0);

    shmem::array2d<long> plane(1, 2, {}, 100);
    shmem::array<double> factor(1, shmem::distribution::block(), 0.5);
    shmem::unordered_map<int, long> map;
    shmem::unordered_map<int, std::complex<double>> complex;
    shmem::unordered_map<int, unsigned char> narrow;
    if (shmem::my_pe() == last_pe()) {
        CHECK((plane(0, 0) *= factor[0]) == 50);
        CHECK((*factor.pointer_to(0) *= 3) == 1.5);
        map[1] = 100;
        CHECK((map[1] *= factor[0]) == 150);
        CHECK((map[1] += map[1]) == 300);
        complex[0] = {1, 2};
        complex[0] += {1, 1};
        CHECK((complex[0] *= 2.0) == std::complex(4.0, 6.0));
        narrow[0] = 200;
        CHECK((narrow[0] /= 300) == 0);
    }
    shmem::barrier();
}

template <class R, class U>
concept has_modulo = requires(R element, U operand) { element %= operand; };
template <class R, class U>
concept has_shift = requires(R element, U operand) { element <<= operand; };
template <class R>
concept has_std_swap = requires(R a, R b) { std::swap(a, b); };
template <class R>
concept has_swap = requires(R a, R b) { swap(a, b); };
template <class R>
concept has_address = requires(R element) { &element; };
template <class R, class U>
concept adds_twice = requires(R element, U operand) { (element += operand) += operand; };

using Element = shmem::global_ref<long>;
using Value = shmem::unordered_map<int, long>::reference;
static_assert(has_modulo<Element, int> && !has_modulo<Element, double> && !has_modulo<Value, double>);
static_assert(has_shift<Value, int> && !has_shift<Element, double> && !has_shift<Value, double>);
static_assert(!has_std_swap<Element> && !has_std_swap<Value>);
static_assert(has_swap<Element> && !has_swap<shmem::global_ref<const long>>);
static_assert(!has_address<Element> && !has_address<Value>);
static_assert(!adds_twice<shmem::unordered_map<int, std::complex<double>>::reference, double>);

TEST_CASE("reading a new key gives V(), whatever its slot held before", "[references]") {
    shmem::unordered_map<long, long> map;
    map.reserve(1000); // so that every table lies at its owner
    long sum = 0;
    for (long key = shmem::my_pe(); key < 60; key += shmem::n_pes()) {
        map[key] = 7;
        map.erase(key);
        sum += map[key];
    }
    CHECK(sum == 0);
}

TEST_CASE("swap exchanges the elements, and not the references", "[references]") {
    shmem::array<int> numbers(8);
    shmem::unordered_map<int, int> map;
    shmem::unordered_map<int, std::string> texts;
    if (shmem::my_pe() == 0) {
        using std::swap;
        auto&& first = numbers[0];
        auto&& last = numbers[7];
        const auto both = [&] { return std::pair(first.load(), last.load()); };
        first = 1;
        last = 2;
        swap(first, last);
        CHECK(both() == std::pair(2, 1));
        swap(numbers[0], numbers[7]);
        CHECK(both() == std::pair(1, 2));
        std::iter_swap(numbers.pointer_to(0), numbers.pointer_to(7));
        CHECK(both() == std::pair(2, 1));
        int plain = 5;
        std::ranges::swap(plain, first);
        swap(last, map[0]);
        CHECK(both() == std::pair(5, 0));
        CHECK(std::pair(plain, map.at(0)) == std::pair(2, 1));

        const std::string long_text(100, 'x');
        auto&& one = texts[1];
        auto&& other = texts[2];
        one = long_text;
        other = "short";
        swap(one, other);
        CHECK(texts.at(1) == "short");
        CHECK(texts.at(2) == long_text);
    }
    shmem::barrier();
}

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// What each way of combining gives when PE `odd_one` has `odd` and all others `usual`.
std::vector<double> extremes(auto op, int odd_one, double odd, double usual) {
    const shmem::team world = shmem::team::world();
    const double own = shmem::my_pe() == odd_one ? odd : usual;
    std::vector<double> results(5, own);
    shmem::reduce(world, results, op);
    results.push_back(shmem::reduce(world, own, op));
    const double before = shmem::exclusive_scan(world, own, own, op);
    results.push_back(shmem::broadcast(world, before, last_pe()));

    shmem::array<double> array(2 * size_of(world), shmem::distribution::block(), own);
    results.push_back(shmem::reduce(array, usual, op));
    shmem::array<double> target(1, shmem::distribution::block(), usual);
    target.scatter(std::array{0, 0}, std::array{own, usual}, op);
    results.push_back(target[0]);

    shmem::unordered_map<int, double> map;
    auto batch = map.batch(op);
    for (const double value : {usual, own, usual}) {
        map.insert_or_combine(0, value, op);
        batch.insert(1, value);
    }
    batch.finish();
    results.insert(results.end(), {map.at(0), map.at(1)});
    return results;
}

TEST_CASE("a NaN wins a minimum and a maximum, and -0 is less than +0", "[references]") {
    const auto is_nan = [](double x) { return std::isnan(x); };
    const auto is_negative = [](double x) { return std::signbit(x); };
    for (const int odd_one : {0, shmem::n_pes() / 2, last_pe()}) {
        CHECK(std::ranges::all_of(extremes(std::ranges::min, odd_one, not_a_number, 1), is_nan));
        CHECK(std::ranges::all_of(extremes(std::ranges::max, odd_one, not_a_number, 1), is_nan));
        CHECK(std::ranges::all_of(extremes(std::ranges::min, odd_one, -0.0, 0.0), is_negative));
        CHECK(std::ranges::none_of(extremes(std::ranges::max, odd_one, 0.0, -0.0), is_negative));
    }

    using Located = shmem::value_index<double>;
    const auto index_of = [](auto op, Located a, Located b) {
        return op(a, b).index == op(b, a).index ? op(a, b).index : -1;
    };
    CHECK(index_of(shmem::maxloc{}, {9, 1}, {not_a_number, 2}) == 2);
    CHECK(index_of(shmem::minloc{}, {-9, 1}, {not_a_number, 2}) == 2);
    CHECK(index_of(shmem::maxloc{}, {not_a_number, 3}, {not_a_number, 2}) == 2);
    CHECK(index_of(shmem::maxloc{}, {-0.0, 1}, {0.0, 2}) == 2);
    CHECK(index_of(shmem::minloc{}, {0.0, 1}, {-0.0, 2}) == 2);
}

TEST_CASE("sort puts NaNs last", "[references]") {
    shmem::array<double> array(300);
    shmem::for_each(array, [](std::size_t i, double& x) { x = i % 3 == 0 ? not_a_number : double(300 - i); });
    shmem::sort(array);
    std::vector<double> all(300);
    array.get(0, all);
    CHECK(std::count_if(all.begin() + 200, all.end(), [](double x) { return std::isnan(x); }) == 100);
    CHECK(std::is_sorted(all.begin(), all.begin() + 200));
}

} // namespace
} // namespace isoshmem::test
