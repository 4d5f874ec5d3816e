#include "diagnostics/debug_info.hpp"

#include "base/shared_library.hpp"
#include "heap/executable.hpp"
#include "heap/location.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <mutex>

namespace isoshmem {
namespace {

template <class T>
using Allocated = std::unique_ptr<T, decltype(&std::free)>;

std::string demangled(const char* name) {
    if (name == nullptr || !std::string_view(name).starts_with("_Z")) {
        return name != nullptr ? name : "";
    }
    const Allocated<char> plain(abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
    return plain ? plain.get() : name;
}

class Libdw : SharedLibrary {
public:
    explicit Libdw(void* handle) : SharedLibrary(handle, "libdw 0.170 or later") {
        callbacks_.find_elf = find("dwfl_linux_proc_find_elf");
        // Unlike the standard search, this one never asks a server.
        callbacks_.find_debuginfo = find("dwfl_build_id_find_debuginfo");
        session_ = begin(&callbacks_);
    }

    std::vector<SourcePlace> places_of(Dwarf_Addr address) {
        std::vector<SourcePlace> places;
        Dwfl_Module* const module = module_of(address);
        Dwarf_Addr bias = 0;
        Dwarf_Die* const unit = module != nullptr ? unit_of(module, address, bias) : nullptr;
        Dwarf_Line* const line = unit != nullptr ? line_at(unit, address - bias) : nullptr;
        SourcePlace place;
        if (line != nullptr && line_number(line, &place.line) == 0 &&
            line_file(line, nullptr, nullptr) != nullptr) {
            place.file = line_file(line, nullptr, nullptr);
            add_inlined_calls(unit, address - bias, place, places);
        }
        place.function = module != nullptr ? demangled(symbol_at(module, address)) : "";
        places.push_back(place);
        return places;
    }

    std::vector<Variable> variables_in(std::span<std::byte> range) {
        std::vector<Variable> variables;
        Dwfl_Module* const module = module_of(reinterpret_cast<Dwarf_Addr>(range.data()));
        for (int index = module != nullptr ? symbol_count(module) : 0; index-- > 0;) {
            GElf_Sym symbol{};
            GElf_Addr address = 0;
            const char* const name = symbol_info(module, index, &symbol, &address, nullptr, nullptr, nullptr);
            if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size != 0) {
                // The compiler tells the static variables of different functions apart by a suffix.
                const std::string plain(std::string_view(name).substr(0, std::string_view(name).find('.')));
                variables.push_back(
                    {{reinterpret_cast<std::byte*>(address), symbol.st_size}, demangled(plain.c_str())});
            }
        }
        return variables;
    }

private:
    Dwfl_Module* module_of(Dwarf_Addr address) {
        if (session_ != nullptr && find_module(session_, address) == nullptr) {
            report_begin(session_); // it has been loaded since the last query
            report_process(session_, getpid());
            report_end(session_, nullptr, nullptr);
        }
        return find_module(session_, address);
    }

    Dwarf_Die* unit_of(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) const {
        Dwarf_Die* unit = find_unit(module, address, &bias);
        if (unit == nullptr || has_address(unit, address - bias) != 1) {
            // Clang writes no index of addresses.
            for (unit = next_unit(module, nullptr, &bias);
                 unit != nullptr && has_address(unit, address - bias) != 1;) {
                unit = next_unit(module, unit, &bias);
            }
        }
        return unit;
    }

    // Moves `place` outwards through each inlined function, adding where it has been.
    void add_inlined_calls(Dwarf_Die* unit, Dwarf_Addr address, SourcePlace& place,
                           std::vector<SourcePlace>& places) const {
        Dwarf_Die* scopes = nullptr;
        Dwarf_Files* files = nullptr;
        if (file_table(unit, &files, nullptr) != 0 || scopes_at(unit, address, &scopes) <= 0) {
            return;
        }
        // The first list leads to where the innermost function is defined, and the second to where it is
        // used.
        const Allocated<Dwarf_Die> innermost(scopes, std::free);
        const int count = scopes_around(innermost.get(), &scopes);
        const Allocated<Dwarf_Die> all(count > 0 ? scopes : nullptr, std::free);
        for (Dwarf_Die& scope : std::span(all.get(), static_cast<std::size_t>(std::max(count, 0)))) {
            Dwarf_Attribute value{};
            Dwarf_Word file = 0;
            Dwarf_Word line = 0;
            if (tag_of(&scope) == DW_TAG_inlined_subroutine &&
                number_in(attribute(&scope, DW_AT_call_file, &value), &file) == 0 &&
                number_in(attribute(&scope, DW_AT_call_line, &value), &line) == 0) {
                const char* const caller = file_name(files, file, nullptr, nullptr);
                place.function = demangled(name_of(&scope));
                places.push_back(place);
                place = {"", caller != nullptr ? caller : "", static_cast<int>(line)};
            }
        }
    }

    decltype(&dwfl_begin) begin = find("dwfl_begin");
    decltype(&dwfl_report_begin) report_begin = find("dwfl_report_begin");
    decltype(&dwfl_linux_proc_report) report_process = find("dwfl_linux_proc_report");
    decltype(&dwfl_report_end) report_end = find("dwfl_report_end");
    decltype(&dwfl_addrmodule) find_module = find("dwfl_addrmodule");
    decltype(&dwfl_module_addrname) symbol_at = find("dwfl_module_addrname");
    decltype(&dwfl_module_getsymtab) symbol_count = find("dwfl_module_getsymtab");
    decltype(&dwfl_module_getsym_info) symbol_info = find("dwfl_module_getsym_info");
    decltype(&dwfl_module_addrdie) find_unit = find("dwfl_module_addrdie");
    decltype(&dwfl_module_nextcu) next_unit = find("dwfl_module_nextcu");
    decltype(&dwarf_haspc) has_address = find("dwarf_haspc");
    decltype(&dwarf_getsrc_die) line_at = find("dwarf_getsrc_die");
    decltype(&dwarf_lineno) line_number = find("dwarf_lineno");
    decltype(&dwarf_linesrc) line_file = find("dwarf_linesrc");
    decltype(&dwarf_getsrcfiles) file_table = find("dwarf_getsrcfiles");
    decltype(&dwarf_filesrc) file_name = find("dwarf_filesrc");
    decltype(&dwarf_getscopes) scopes_at = find("dwarf_getscopes");
    decltype(&dwarf_getscopes_die) scopes_around = find("dwarf_getscopes_die");
    decltype(&dwarf_tag) tag_of = find("dwarf_tag");
    decltype(&dwarf_diename) name_of = find("dwarf_diename");
    decltype(&dwarf_attr) attribute = find("dwarf_attr");
    decltype(&dwarf_formudata) number_in = find("dwarf_formudata");

    Dwfl_Callbacks callbacks_{};
    Dwfl* session_;
};

constinit std::mutex mutex;

// Never destroyed, since a message may be needed at exit. Null if the library is not installed.
Libdw* libdw() {
    static Libdw* const instance = []() -> Libdw* {
        void* const handle = dlopen("libdw.so.1", RTLD_NOW);
        return handle != nullptr ? new Libdw(handle) : nullptr;
    }();
    return instance;
}

// Where symbols overlap, the outermost stands for all.
std::vector<Variable> static_variables() {
    const std::scoped_lock lock(mutex);
    std::vector<Variable> all = libdw() != nullptr
                                    ? libdw()->variables_in(this_executable().from_file.front())
                                    : std::vector<Variable>();
    std::ranges::sort(all, {},
                      [](const Variable& one) { return std::pair(one.bytes.data(), 0 - one.bytes.size()); });
    std::vector<Variable> apart;
    for (Variable& variable : all) {
        if (apart.empty() || !overlap(apart.back().bytes, variable.bytes)) {
            apart.push_back(std::move(variable));
        }
    }
    return apart;
}

} // namespace

std::string SourcePlace::describe() const {
    const std::string name = file.substr(file.rfind('/') + 1);
    const std::string where = line != 0 ? fmt::format("{}:{}", name, line) : name;
    return function.empty() ? where : fmt::format("{} ({})", function, where);
}

std::vector<SourcePlace> places_of(const void* return_address) {
    const auto within_call = reinterpret_cast<std::uintptr_t>(return_address) - 1;
    std::unique_lock lock(mutex);
    std::vector<SourcePlace> places =
        libdw() != nullptr ? libdw()->places_of(within_call) : std::vector<SourcePlace>(1);
    lock.unlock();
    if (Dl_info image{}; places.back().line == 0 && dladdr(return_address, &image) != 0) {
        SourcePlace& place = places.back();
        place.file = fmt::format("{}+{:#x}", image.dli_fname,
                                 within_call - reinterpret_cast<std::uintptr_t>(image.dli_fbase));
        place.function = place.function.empty() ? demangled(image.dli_sname) : place.function;
    }
    return places;
}

const Variable* variable_at(const void* address) {
    static const std::vector<Variable>& variables = *new std::vector(static_variables());
    const auto after = std::ranges::upper_bound(variables, static_cast<const std::byte*>(address), {},
                                                [](const Variable& one) { return one.bytes.data(); });
    return after != variables.begin() && covers(std::prev(after)->bytes, address) ? &*std::prev(after)
                                                                                  : nullptr;
}

} // namespace isoshmem
