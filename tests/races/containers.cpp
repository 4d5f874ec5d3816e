// Programs on the C++ layer, for the diagnostics that must name the user's line. The argument names one.
//
// A comment such as "at: put" marks a line that a message must name.
#include <shmem/pgas.hpp>

#include <unistd.h>

#include <string_view>

namespace {

// It has a race unless it is mended.
void element(bool mended) {
    shmem::array<long> values(shmem::team::world(), 8); // at: array
    if (shmem::my_pe() == 0) {
        values[7] = 1; // at: assign
    }
    if (mended) {
        shmem::team::world().barrier();
    }
    if (shmem::my_pe() == 1) {
        [[maybe_unused]] const long value = values[7]; // at: read
    }
    shmem::team::world().barrier();
}

void traffic() {
    shmem::queue<int> queue(shmem::team::world(), 0, 1024);     // at: queue
    shmem::unordered_map<long, long> map(shmem::team::world()); // at: map
    for (int i = 0; i < 50; ++i) {
        queue.push(i); // at: push
        map.insert(i, i);
        static_cast<void>(queue.pop());
        static_cast<void>(map.find(i + 1));
    }
    shmem::team::world().barrier();
}

// Each container has a race.
void others() {
    shmem::array2d<int> grid(10, 12, {.tile_rows = 3, .tile_columns = 4, .halo = 1}); // at: grid
    shmem::symmetric_array<short> copies(100);                                        // at: copies
    shmem::unordered_map<std::string, long> ages;                                     // at: ages
    ages.insert("Ada", 36);
    shmem::barrier();
    grid(7, 9) = shmem::my_pe();
    copies.on(0)[41] = 1;
    if (shmem::my_pe() == ages.owner("Ada")) {
        for (auto&& [name, age] : ages.local()) {
            ++age;
        }
    } else {
        usleep(300'000);
        static_cast<void>(ages.find("Ada"));
    }
    shmem::barrier();
}

void misses() {
    shmem::array<long> values(8);             // at: values
    shmem::unordered_map<long, long> squares; // at: squares
    try {
        static_cast<void>(values.at(9)); // at: index
    } catch (const std::out_of_range& error) {
        std::puts(error.what());
    }
    try {
        static_cast<void>(squares.at(-3)); // at: key
    } catch (const std::out_of_range& error) {
        std::puts(error.what());
    }
    std::fflush(stdout);
    shmem::aggregator<int> numbers(shmem::team::world(), [](int) {}); // at: unfinished
    numbers.push(0, 1);
}

// Its stack has the same depth at both lines.
void two_lines() {
    shmem::unordered_map<long, long> map;
    for (long key = 0; key < 300; ++key) {
        static_cast<void>(map.find(key)); // at: one
        static_cast<void>(map.find(key)); // at: other
    }
}

void mixed_types() {
    if (shmem::my_pe() == 0) {
        static_cast<void>(shmem::reduce(shmem::team::world(), 1L)); // at: long
    } else {
        static_cast<void>(shmem::reduce(shmem::team::world(), 1.0)); // at: double
    }
}

void polls_for_ever() {
    shmem::queue<int> queue(shmem::team::world(), 0, 16);
    if (shmem::my_pe() == 0) {
        shmem::team::world().barrier(); // at: barrier
    }
    for (bool popped = false; !popped;) {
        popped = queue.pop().has_value(); // at: pop
    }
}

} // namespace

int main(int argc, char** argv) try {
    const std::string_view name = argc > 1 ? argv[1] : "";
    const shmem::runtime runtime;
    if (name == "racy" || name == "mended") {
        element(name == "mended");
    } else if (name == "traffic") {
        traffic();
    } else if (name == "others") {
        others();
    } else if (name == "misses") {
        misses();
    } else if (name == "two_lines") {
        two_lines();
    } else if (name == "mixed_types") {
        mixed_types();
    } else if (name == "polls_for_ever") {
        polls_for_ever();
    } else {
        return 2;
    }
} catch (const std::exception&) {
    return 3;
}
