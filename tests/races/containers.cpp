// Programs on the C++ layer, for the diagnostics that must name the user's line. The argument names one.
//
// A comment such as "at: put" marks a line that a message must name.
#include <shmem/pgas.hpp>

#include <string_view>

namespace {

// It has a race unless it is mended.
void element(bool mended) {
    shmem::array<long> values(shmem::team::world(), 8);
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
    shmem::queue<int> queue(shmem::team::world(), 0, 1024);
    shmem::unordered_map<long, long> map(shmem::team::world());
    for (int i = 0; i < 50; ++i) {
        queue.push(i); // at: push
        map.insert(i, i);
        static_cast<void>(queue.pop());
        static_cast<void>(map.find(i + 1));
    }
    shmem::team::world().barrier();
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
