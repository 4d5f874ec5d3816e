// An index from each word to the lines that have it, over all files of a folder.
//
//     oshrun -n 4 inverted_index build INDEX FILE_OR_FOLDER...
//     oshrun -n 3 inverted_index find INDEX WORD...
//
// build saves the index, loads it again, and compares the two. find prints FILE:LINE for the lines that have
// all of the words. A word is a run of letters, digits and bytes beyond ASCII; ASCII's case is ignored.
#include "example.hpp"

#include <shmem/algorithm.hpp>
#include <shmem/rpc.hpp>
#include <shmem/storage.hpp>

#include <cinttypes>

namespace {

using Place = std::pair<std::string, std::uint64_t>; // a file and a line
using Index = shmem::unordered_multimap<std::string, Place>;

// Each once.
std::vector<std::string> words_in(std::string_view text) {
    std::vector<std::string> words(1);
    for (const char byte : text) {
        if (const auto c = static_cast<unsigned char>(byte); c >= 0x80 || std::isalnum(c) != 0) {
            words.back() += static_cast<char>(std::tolower(c));
        } else if (!words.back().empty()) {
            words.emplace_back();
        }
    }
    std::erase(words, "");
    std::ranges::sort(words);
    words.erase(std::ranges::unique(words).begin(), words.end());
    return words;
}

// Sums of these are equal only if the same words have the same places, in any order.
std::uint64_t fingerprint(std::string_view word, const shmem::view_t<Place>& place) {
    return shmem::hash<std::string>{}(word) * (shmem::hash<Place>{}(place) | 1);
}

std::uint64_t fingerprint(const Index& index) {
    return shmem::reduce(index, std::uint64_t{0}, std::plus{}, [](const auto& entry) {
        std::uint64_t sum = 0;
        for (const shmem::view_t<Place> place : entry.second) {
            sum += fingerprint(entry.first, place);
        }
        return sum;
    });
}

void build(const std::string& path, const shmem::text_files& files) {
    Index index;
    std::uint64_t read = 0;
    auto batch = index.batch();
    const auto add = [&](const shmem::text_line& line) {
        const shmem::view_t<Place> place(files.paths()[line.file], files.line_number(line));
        for (const std::string& word : words_in(line)) {
            batch.insert(word, place);
            read += fingerprint(word, place);
        }
    };
    const std::string complaint = complaint_from([&] { return files.for_each_line(add), ""; });
    batch.finish();
    agree_on(complaint);
    shmem::save(index, path);

    Index loaded;
    shmem::load(loaded, path);
    if (fingerprint(loaded) != shmem::reduce(index.team(), read)) {
        throw std::logic_error("the saved index does not have the words that were read");
    }
    const std::size_t places = loaded.value_count();
    if (shmem::my_pe() == 0) {
        std::printf("%zu files, %zu words, %zu places\n", files.paths().size(), loaded.key_count(), places);
    }
}

void print_common(std::vector<std::vector<Place>> lists) {
    for (std::vector<Place>& places : lists) {
        std::ranges::sort(places);
    }
    for (const Place& place : lists.front()) {
        if (std::ranges::all_of(
                lists, [&](const auto& places) { return std::ranges::binary_search(places, place); })) {
            std::printf("%s:%" PRIu64 "\n", place.first.c_str(), place.second);
        }
    }
}

void find(const std::string& path, const std::vector<std::string>& arguments) {
    std::vector<std::string> words;
    for (const std::string& argument : arguments) {
        const std::vector<std::string> more = words_in(argument);
        if (more.empty()) {
            throw BadInput("'" + argument + "' has no letter or digit, so it is in no index");
        }
        words.insert(words.end(), more.begin(), more.end());
    }
    Index index;
    shmem::load(index, path);
    shmem::rpc calls;
    if (shmem::my_pe() == 0) {
        std::vector<shmem::future<std::vector<Place>>> lists;
        lists.reserve(words.size());
        for (const std::string& word : words) {
            lists.push_back(index.find_async(word));
        }
        shmem::when_all(std::move(lists)).then(print_common);
    }
    calls.finish();
}

void inverted_index(std::span<char*> arguments) {
    const std::string_view command = arguments.size() >= 3 ? arguments[0] : "";
    if (command != "build" && command != "find") {
        throw BadInput(
            "usage: inverted_index build INDEX FILE_OR_FOLDER...\n       inverted_index find INDEX WORD...");
    }
    const std::vector<std::string> rest(arguments.begin() + 2, arguments.end());
    if (command == "build") {
        build(arguments[1], shmem::text_files(rest));
    } else {
        find(arguments[1], rest);
    }
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): the runtime reports it
    return run_example(argc, argv, inverted_index);
}
