// Types of a user's, with strings and nested containers.
#pragma once

#include "pgas/teams.hpp"

#include <shmem/cereal.hpp>

namespace isoshmem::test {

struct Name {
    std::string host;
    int port = 0;

    void serialize(auto& archive) { archive(host, port); }
    bool operator==(const Name&) const = default;
};

struct Page {
    Name name;
    std::vector<std::string> words;
    std::map<int, std::vector<Name>> links;

    void serialize(auto& archive) { archive(name, words, links); }
    bool operator==(const Page&) const = default;
};

inline Name name_for(std::size_t key) {
    return {text_for(key, 40), static_cast<int>(key)};
}

inline Page page_for(std::size_t key) {
    return {name_for(key), std::vector(key % 4, text_for(key + 1, 300)), {{1, {name_for(key + 2)}}, {2, {}}}};
}

} // namespace isoshmem::test
