#include "heap/executable.hpp"

#include "base/bytes.hpp"
#include "heap/location.hpp"
#include "heap/mapping.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

namespace isoshmem {
namespace {

struct Pages {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;

    // A range that does not touch this one is left out, so that no gap counts as symmetric.
    bool extend(std::uintptr_t from, std::uintptr_t to) {
        if (end == 0) {
            begin = from;
        } else if (from > end) {
            return false;
        }
        end = to;
        return true;
    }

    std::span<std::byte> bytes() const { return {reinterpret_cast<std::byte*>(begin), end - begin}; }
};

Executable inspect(const dl_phdr_info& image) {
    const std::span headers(image.dlpi_phdr, image.dlpi_phnum);
    const std::size_t page = page_size();
    const auto relro = std::ranges::find(headers, ElfW(Word){PT_GNU_RELRO}, &ElfW(Phdr)::p_type);
    const std::uintptr_t relro_end =
        relro != headers.end() ? image.dlpi_addr + relro->p_vaddr + relro->p_memsz : 0;

    Executable executable;
    Pages writable;
    Pages read_only;
    for (const ElfW(Phdr) & header : headers) {
        const std::uintptr_t begin = image.dlpi_addr + header.p_vaddr;
        const std::uintptr_t end = begin + header.p_memsz;
        executable.identity = mix_hash(mix_hash(executable.identity, header.p_vaddr), header.p_memsz);
        if (header.p_type == PT_NOTE) {
            const std::string_view notes(reinterpret_cast<const char*>(begin), header.p_memsz);
            executable.identity = mix_hash(executable.identity, notes);
        } else if (header.p_type == PT_LOAD && (header.p_flags & PF_W) == 0) {
            read_only.extend(round_down(begin, page), round_up(end, page));
        } else if (header.p_type == PT_LOAD && end > relro_end &&
                   writable.extend(round_down(std::max(begin, relro_end), page), round_up(end, page))) {
            executable.initialised =
                std::max(round_up(begin + header.p_filesz, page), writable.begin) - writable.begin;
        }
    }
    executable.writable = writable.bytes();
    executable.read_only = read_only.bytes();
    return executable;
}

} // namespace

Executable inspect_executable() {
    // The first image is the program's.
    dl_phdr_info image{};
    dl_iterate_phdr(
        [](dl_phdr_info* first, std::size_t, void* copy) {
            *static_cast<dl_phdr_info*>(copy) = *first;
            return 1;
        },
        &image);
    return inspect(image);
}

// Such a variable is a dynamic symbol of the executable that a library defines too.
bool is_in_adopted_variable(std::span<const std::byte> range) {
    Dl_info place{};
    ElfW(Sym)* symbol = nullptr;
    link_map* image = nullptr;
    if (dladdr1(range.data(), &place, reinterpret_cast<void**>(&image), RTLD_DL_LINKMAP) == 0 ||
        image->l_prev != nullptr ||
        dladdr1(range.data(), &place, reinterpret_cast<void**>(&symbol), RTLD_DL_SYMENT) == 0 ||
        symbol == nullptr ||
        !covers({static_cast<std::byte*>(place.dli_saddr), symbol->st_size}, range.data(), range.size())) {
        return false;
    }
    bool defined = false;
    while (!defined && (image = image->l_next) != nullptr) {
        if (void* const library = dlopen(image->l_name, RTLD_LAZY | RTLD_NOLOAD)) {
            defined = dlsym(library, place.dli_sname) != nullptr;
            dlclose(library);
        }
    }
    return defined;
}

} // namespace isoshmem
