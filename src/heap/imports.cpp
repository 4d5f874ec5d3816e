#include "heap/imports.hpp"

#include "base/bytes.hpp"
#include "heap/location.hpp"
#include "heap/mapping.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <vector>

namespace isoshmem {
namespace {

ElfW(Xword) dynamic_value(const ElfW(Dyn) * section, ElfW(Sxword) tag) {
    for (; section != nullptr && section->d_tag != DT_NULL; ++section) {
        if (section->d_tag == tag) {
            return section->d_un.d_val;
        }
    }
    return 0;
}

struct RedirectionRequest {
    std::span<const Redirection> redirections;
    std::vector<void*> originals;
};

void redirect_imports_of(const dl_phdr_info& image, const RedirectionRequest& request) {
    const ElfW(Dyn)* section = nullptr;
    std::span<std::byte> read_only;
    for (const ElfW(Phdr) & header : std::span(image.dlpi_phdr, image.dlpi_phnum)) {
        const std::uintptr_t begin = image.dlpi_addr + header.p_vaddr;
        if (header.p_type == PT_DYNAMIC) {
            section = reinterpret_cast<const ElfW(Dyn)*>(begin);
        } else if (header.p_type == PT_GNU_RELRO) {
            read_only = {reinterpret_cast<std::byte*>(round_down(begin, page_size())),
                         reinterpret_cast<std::byte*>(round_down(begin + header.p_memsz, page_size()))};
        }
    }
    // An image with text relocations has slots in its code, which cannot be written.
    if (section == _DYNAMIC || (dynamic_value(section, DT_FLAGS) & DF_TEXTREL) != 0) {
        return;
    }
    const auto table = [&](ElfW(Sxword) tag) { return dynamic_table(image.dlpi_addr, section, tag); };
    const auto* const symbols = static_cast<const ElfW(Sym)*>(table(DT_SYMTAB));
    const auto* const names = static_cast<const char*>(table(DT_STRTAB));
    for (const auto& [tag, size_tag] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, std::pair{DT_RELA, DT_RELASZ}}) {
        for (const ElfW(Rela) & relocation :
             std::span(static_cast<const ElfW(Rela)*>(table(tag)),
                       dynamic_value(section, size_tag) / sizeof(ElfW(Rela)))) {
            const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
            const auto found =
                symbol.st_shndx != SHN_UNDEF
                    ? request.redirections.end()
                    : std::ranges::find(request.redirections, names + symbol.st_name, &Redirection::name);
            if (found == request.redirections.end()) {
                continue;
            }
            // Outside the PLT the slot may be a variable, which the program could have changed.
            void*& slot = *reinterpret_cast<void**>(image.dlpi_addr + relocation.r_offset);
            if (slot == found->replacement ||
                (tag == DT_RELA &&
                 slot != request.originals[std::size_t(found - request.redirections.begin())])) {
                continue;
            }
            const bool is_protected = covers(read_only, static_cast<void*>(&slot));
            if (!is_protected || mprotect(read_only.data(), read_only.size(), PROT_READ | PROT_WRITE) == 0) {
                // Relaxed, since another thread may call either function.
                std::atomic_ref(slot).store(found->replacement, std::memory_order_relaxed);
            }
            if (is_protected) {
                mprotect(read_only.data(), read_only.size(), PROT_READ);
            }
        }
    }
}

} // namespace

const void* dynamic_table(ElfW(Addr) base, const ElfW(Dyn) * section, ElfW(Sxword) tag) {
    // The loader has relocated these, except where the section is read-only.
    const ElfW(Addr) address = dynamic_value(section, tag);
    return reinterpret_cast<const void*>(address != 0 && address < base ? address + base : address);
}

void redirect_imports(std::span<const Redirection> redirections) {
    RedirectionRequest request{redirections, {}};
    for (const Redirection& redirection : redirections) {
        request.originals.push_back(dlsym(RTLD_DEFAULT, std::string(redirection.name).c_str()));
    }
    dl_iterate_phdr(
        [](dl_phdr_info* image, std::size_t, void* data) {
            redirect_imports_of(*image, *static_cast<RedirectionRequest*>(data));
            return 0;
        },
        &request);
}

} // namespace isoshmem
