#include "heap/executable.hpp"

#include "base/bytes.hpp"
#include "heap/location.hpp"
#include "heap/mapping.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

namespace isoshmem {
namespace {

using Kind = ImageRange::Kind;

std::span<std::byte> bytes_between(std::uintptr_t begin, std::uintptr_t end) {
    return {reinterpret_cast<std::byte*>(begin), std::max(begin, end) - begin};
}

// Ranges come in ascending order. Of two that share a page, the loader has mapped the later one there.
void append(std::vector<ImageRange>& ranges, Kind kind, std::span<std::byte> pages) {
    if (pages.empty()) {
        return;
    }
    if (!ranges.empty()) {
        ImageRange& last = ranges.back();
        const std::size_t distance = offset_in(last.pages, pages.data());
        if (last.kind == kind && distance <= last.pages.size()) {
            last.pages = {last.pages.data(), distance + pages.size()};
            return;
        }
        last.pages = last.pages.first(std::min(distance, last.pages.size()));
    }
    ranges.push_back({kind, pages});
}

bool has_text_relocations(const ElfW(Dyn) * entry) {
    for (; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_TEXTREL ||
            (entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_TEXTREL) != 0)) {
            return true;
        }
    }
    return false;
}

Executable inspect(const dl_phdr_info& image) {
    const std::span headers(image.dlpi_phdr, image.dlpi_phnum);
    const std::size_t page = page_size();
    Executable executable;
    std::uintptr_t relro_begin = 0;
    std::uintptr_t relro_end = 0;
    Kind read_only = Kind::constant;
    for (const ElfW(Phdr) & header : headers) {
        const std::uintptr_t begin = image.dlpi_addr + header.p_vaddr;
        executable.identity = mix_hash(mix_hash(executable.identity, header.p_vaddr), header.p_memsz);
        if (header.p_type == PT_NOTE) {
            const std::string_view notes(reinterpret_cast<const char*>(begin), header.p_memsz);
            executable.identity = mix_hash(executable.identity, notes);
        } else if (header.p_type == PT_GNU_RELRO) {
            // The loader rounds both ends down.
            relro_begin = round_down(begin, page);
            relro_end = round_down(begin + header.p_memsz, page);
        } else if (header.p_type == PT_DYNAMIC && has_text_relocations(reinterpret_cast<ElfW(Dyn)*>(begin))) {
            read_only = Kind::relocated;
        }
    }
    for (const ElfW(Phdr) & header : headers) {
        if (header.p_type != PT_LOAD || (header.p_flags & PF_R) == 0) {
            continue;
        }
        const std::uintptr_t start = image.dlpi_addr + header.p_vaddr;
        const std::uintptr_t begin = round_down(start, page);
        const std::uintptr_t end = round_up(start + header.p_memsz, page);
        const Kind kind = (header.p_flags & PF_W) != 0 ? Kind::writable : read_only;
        append(executable.ranges, kind, bytes_between(begin, std::min(end, relro_begin)));
        append(executable.ranges, Kind::relocated,
               bytes_between(std::max(begin, relro_begin), std::min(end, relro_end)));
        append(executable.ranges, kind, bytes_between(std::max(begin, relro_end), end));
        executable.from_file.push_back({bytes_between(begin, round_up(start + header.p_filesz, page)),
                                        round_down(header.p_offset, page)});
    }

    if (std::ranges::count(executable.ranges, Kind::writable, &ImageRange::kind) == 0) {
        executable.ranges.push_back({Kind::writable, {}});
    }
    std::ranges::stable_sort(executable.ranges, {}, [](const ImageRange& range) {
        return std::pair(range.kind, ~range.pages.size());
    });
    for (ImageRange& range : executable.ranges) {
        range.file_offset = executable.shared_size;
        executable.shared_size += range.kind != Kind::constant ? range.pages.size() : 0;
    }
    return executable;
}

} // namespace

const ImageRange* Executable::range_at(const void* address) const {
    const auto range =
        std::ranges::find_if(ranges, [&](const ImageRange& one) { return covers(one.pages, address); });
    return range != ranges.end() ? &*range : nullptr;
}

const Executable& this_executable() {
    // Never destroyed, since exit handlers may communicate or fork.
    static const Executable& executable = *new Executable([] {
        // The first image is the program's.
        dl_phdr_info image{};
        dl_iterate_phdr(
            [](dl_phdr_info* first, std::size_t, void* copy) {
                *static_cast<dl_phdr_info*>(copy) = *first;
                return 1;
            },
            &image);
        return inspect(image);
    }());
    return executable;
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
