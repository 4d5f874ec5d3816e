#include "runtime/interposition.hpp"

#include "base/error.hpp"
#include "heap/imports.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace isoshmem {
namespace {

// Comparing addresses with dlsym would take a look-up for each of 1,800 names, and would mistake the PLT
// entries of a non-PIE program for definitions. Reading the few symbol tables ahead of ours has neither
// fault.
class SymbolTable {
public:
    explicit SymbolTable(const link_map& image) : image_(image) {}

    std::span<const ElfW(Sym)> symbols() const { return {table<ElfW(Sym)>(DT_SYMTAB), count()}; }
    std::string_view name_of(const ElfW(Sym) & symbol) const {
        return table<char>(DT_STRTAB) + symbol.st_name;
    }

private:
    template <class T>
    const T* table(ElfW(Sxword) tag) const {
        return static_cast<const T*>(dynamic_table(image_.l_addr, image_.l_ld, tag));
    }

    std::size_t count() const {
        if (const auto* const hash = table<std::uint32_t>(DT_HASH)) {
            return hash[1];
        }
        const auto* const hash = table<std::uint32_t>(DT_GNU_HASH);
        if (hash == nullptr) {
            return 0;
        }
        // The last symbol ends the chain of the highest bucket.
        const std::uint32_t first_hashed = hash[1];
        const std::span buckets(hash + 4 + hash[2] * (sizeof(ElfW(Addr)) / sizeof *hash), hash[0]);
        std::uint32_t last = buckets.empty() ? 0 : std::ranges::max(buckets);
        if (last < first_hashed) {
            return first_hashed;
        }
        while ((buckets.data()[buckets.size() + last - first_hashed] & 1) == 0) {
            ++last;
        }
        return last + 1;
    }

    const link_map& image_;
};

} // namespace

void refuse_other_openshmem() {
    Dl_info theirs{};
    Dl_info first{};
    if (dladdr(dlsym(RTLD_DEFAULT, "oshmem_shmem_init"), &theirs) != 0 &&
        dladdr(dlsym(RTLD_DEFAULT, "pshmem_init"), &first) != 0 && first.dli_fbase == theirs.dli_fbase) {
        abort_job(
            fmt::format("the program is also linked with {}, which would take its calls. Leave out -loshmem.",
                        theirs.dli_fname));
    }
}

std::optional<std::string> find_interposed_routine() {
    Dl_info info{};
    link_map* ours = nullptr;
    if (dladdr1(reinterpret_cast<void*>(&find_interposed_routine), &info, reinterpret_cast<void**>(&ours),
                RTLD_DL_LINKMAP) == 0) {
        return std::nullopt;
    }
    for (const link_map* image = ours->l_prev; image != nullptr; image = image->l_prev) {
        const SymbolTable table(*image);
        for (const ElfW(Sym) & symbol : table.symbols()) {
            const std::string_view name = table.name_of(symbol);
            if (symbol.st_shndx != SHN_UNDEF && name.starts_with("shmem_") &&
                dlsym(RTLD_DEFAULT, std::string("p").append(name).c_str()) != nullptr) {
                return std::string(name);
            }
        }
    }
    return std::nullopt;
}

} // namespace isoshmem
