// Prints "count k-mer" for every run of K bases in a FASTA or FASTQ file, most frequent first. The two
// strands are counted apart. A k-mer may span lines, but no header, gap or ambiguous base such as N.
//
//     oshrun -n 4 kmer_count FILE [K] [LEAST_COUNT]
#include "sequence_file.hpp"

#include <shmem/algorithm.hpp>
#include <shmem/unordered_map.hpp>

namespace {

using Kmer = std::uint64_t; // two bits for each base, the first base highest
using Counts = shmem::unordered_map<Kmer, long>;

constexpr std::size_t longest_kmer = 32;

// The last K bases that were read.
class Window {
public:
    explicit Window(std::size_t k) : k_(k), mask_(~Kmer{0} >> (64 - 2 * k)) {}

    // True if a k-mer ends with this character.
    bool add(char c) {
        length_ = is_base(c) ? length_ + 1 : 0;
        // In ASCII, these bits take A, C, G and T or U to 0, 1, 2 and 3.
        const Kmer bits = static_cast<unsigned char>(c);
        kmer_ = (kmer_ << 2 | ((bits >> 1 ^ bits >> 2) & 3)) & mask_;
        return length_ >= k_;
    }

    Kmer kmer() const { return kmer_; }

private:
    std::size_t k_;
    Kmer mask_;
    Kmer kmer_ = 0;
    std::size_t length_ = 0;
};

// Visits the k-mers that start in this PE's part of the file. Gives a complaint about that, if there is one.
std::string for_each_kmer(const shmem::text_files& files, std::size_t k, const auto& visit) {
    Window window(k);
    return for_each_base(files, k - 1, [&](char base) {
        if (window.add(base)) {
            visit(window.kmer());
        }
    });
}

void print(const Counts& counts, std::size_t k) {
    std::vector<std::pair<long, Kmer>> mine;
    for (const auto [kmer, count] : counts.local()) {
        mine.emplace_back(-count, kmer);
    }
    auto rows = shmem::collect(counts.team(), mine, 0);
    std::ranges::sort(rows);
    std::string bases(k, 'A');
    for (const auto& [negated_count, kmer] : rows) {
        for (std::size_t i = 0; i < k; ++i) {
            bases[i] = "ACGT"[kmer >> 2 * (k - 1 - i) & 3];
        }
        std::printf("%ld %s\n", -negated_count, bases.c_str());
    }
}

void kmer_count(std::span<char*> arguments) {
    const std::size_t k = arguments.size() > 1 ? to_number(arguments[1]).value_or(0) : 21;
    const std::size_t least = arguments.size() > 2 ? to_number(arguments[2]).value_or(0) : 1;
    if (arguments.empty() || arguments.size() > 3 || k < 1 || k > longest_kmer || least < 1) {
        throw BadInput(
            "usage: kmer_count FILE [K] [LEAST_COUNT]\n"
            "K is from 1 to 32 (default 21). K-mers rarer than LEAST_COUNT (default 1) are left out.");
    }
    const shmem::text_files files(arguments[0]);

    Counts counts;
    long read = 0;
    std::string complaint;
    {
        auto batch = counts.batch(std::plus{});
        complaint = for_each_kmer(files, k, [&](Kmer kmer) {
            batch.insert(kmer, 1);
            ++read;
        });
        batch.finish();
    }
    agree_on(complaint);

    const long counted = shmem::reduce(counts, 0L, std::plus{}, [](auto entry) { return entry.second; });
    if (counted != shmem::reduce(counts.team(), read)) {
        throw std::logic_error("the counts do not add up to the k-mers read");
    }
    counts.erase_if([&](Kmer, long count) { return std::cmp_less(count, least); });
    print(counts, k);
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): the runtime reports it
    return run_example(argc, argv, kmer_count);
}
