#include "diagnostics/debug_info.hpp"

#include "diagnostics/unit_index.hpp"
#include "heap/executable.hpp"
#include "heap/location.hpp"

#include <cxxabi.h>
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

class Session : Libdw {
public:
    Session(void* handle, pid_t process) : Libdw(handle), process_(process) {
        callbacks_.find_elf = find_elf;
        // Unlike the standard search, this one never asks a server.
        callbacks_.find_debuginfo = find_local_debuginfo;
        session_ = begin(&callbacks_);
    }

    std::vector<Frame> frames_of(Dwarf_Addr address) {
        std::vector<Frame> frames;
        Dwfl_Module* const module = module_of(address);
        Dwarf_Addr bias = 0;
        Dwarf_Die* const unit = module != nullptr ? unit_of(module, address, bias) : nullptr;
        Dwarf_Line* const line = unit != nullptr ? line_at(unit, address - bias) : nullptr;
        Frame frame;
        if (line != nullptr && line_number(line, &frame.place.line) == 0 &&
            line_file(line, nullptr, nullptr) != nullptr) {
            frame.place.file = line_file(line, nullptr, nullptr);
            add_inlined_calls(unit, address - bias, frame, frames);
        }
        frame.place.function = module != nullptr ? demangled(symbol_at(module, address)) : "";
        frames.push_back(frame);
        return frames;
    }

    /// Such as "/bin/ring+0x1234".
    std::string offset_of(Dwarf_Addr address) {
        Dwarf_Addr start = 0;
        Dwfl_Module* const module = module_of(address);
        const char* const name = module != nullptr ? module_info(module, nullptr, &start, nullptr, nullptr,
                                                                 nullptr, nullptr, nullptr)
                                                   : "";
        return fmt::format("{}+{:#x}", name, address - start);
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
            report_process(session_, process_ != 0 ? process_ : getpid());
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

    // Moves `frame` outwards through each inlined function, adding where it has been.
    void add_inlined_calls(Dwarf_Die* unit, Dwarf_Addr address, Frame& frame, std::vector<Frame>& frames) {
        Dwarf_Files* files = nullptr;
        if (file_table(unit, &files, nullptr) != 0) {
            return;
        }
        const UnitIndex& index =
            units_.try_emplace(unit->addr, static_cast<const Libdw&>(*this), *unit).first->second;
        for (std::vector<Dwarf_Die> functions = index.functions_at(address); !functions.empty();
             functions.pop_back()) {
            Dwarf_Die& function = functions.back();
            index.describe(function, frame);
            const std::optional<Dwarf_Word> file = index.number(function, DW_AT_call_file);
            if (const std::optional<Dwarf_Word> line = index.number(function, DW_AT_call_line);
                file && line) {
                const char* const caller = file_name(files, *file, nullptr, nullptr);
                frame.place.function = demangled(name_of(&function));
                frames.push_back(frame);
                frame = {{"", caller != nullptr ? caller : "", static_cast<int>(*line)}};
            }
        }
    }

    pid_t process_; ///< 0 for this one
    std::map<const void*, UnitIndex> units_;
    Dwfl_Callbacks callbacks_{};
    Dwfl* session_;
};

constinit std::mutex mutex;

// Never destroyed, since a message may be needed at exit. Null if the library is not installed.
Session* libdw() {
    static Session* const instance = []() -> Session* {
        void* const handle = dlopen("libdw.so.1", RTLD_NOW);
        return handle != nullptr ? new Session(handle, 0) : nullptr;
    }();
    return instance;
}

// Where symbols overlap, the outermost stands for all.
std::vector<Variable> static_variables() {
    const std::scoped_lock lock(mutex);
    std::vector<Variable> all = libdw() != nullptr
                                    ? libdw()->variables_in(this_executable().from_file.front().pages)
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
    const std::string caller = function.empty() ? where : fmt::format("{} ({})", function, where);
    return operation.empty() ? caller : fmt::format("{} in {}", operation, caller);
}

std::string without_template_arguments(std::string_view name) {
    std::string plain;
    int depth = 0;
    for (const char letter : name) {
        const bool is_operator = depth == 0 && (plain.ends_with("operator") || plain.ends_with("operator<"));
        if (letter == '<' && !is_operator) {
            ++depth;
        } else if (depth == 0) {
            plain += letter;
        } else if (letter == '>') {
            --depth;
        }
    }
    return plain;
}

std::string qualified_name_in(std::string_view symbol) {
    std::string name = without_template_arguments(symbol);
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    for (std::size_t at = 0; (at = name.find(anonymous, at)) != std::string::npos;) {
        name.erase(at, anonymous.size());
    }
    const std::size_t call = name.find("operator()");
    name.resize(std::min(name.size(), name.find('(', call != std::string::npos ? call + 10 : 0)));
    return name.substr(name.rfind(' ', name.find("operator")) + 1);
}

std::vector<Frame> frames_of(const void* return_address) {
    const auto within_call = reinterpret_cast<std::uintptr_t>(return_address) - 1;
    std::unique_lock lock(mutex);
    std::vector<Frame> frames = libdw() != nullptr ? libdw()->frames_of(within_call) : std::vector<Frame>(1);
    lock.unlock();
    SourcePlace& place = frames.back().place;
    if (Dl_info image{}; place.line == 0 && dladdr(return_address, &image) != 0) {
        place.file = fmt::format("{}+{:#x}", image.dli_fname,
                                 within_call - reinterpret_cast<std::uintptr_t>(image.dli_fbase));
        place.function = place.function.empty() ? demangled(image.dli_sname) : place.function;
    }
    if (frames.back().qualified_name.empty()) {
        frames.back().qualified_name = qualified_name_in(place.function);
    }
    return frames;
}

std::vector<SourcePlace> places_in_process(pid_t process, std::span<const void* const> stack) {
    std::optional<Session> session;
    if (void* const handle = dlopen("libdw.so.1", RTLD_NOW)) {
        session.emplace(handle, process);
    }
    std::vector<SourcePlace> places;
    for (const void* const return_address : stack) {
        const auto within_call = reinterpret_cast<std::uintptr_t>(return_address) - 1;
        for (const Frame& frame : session ? session->frames_of(within_call) : std::vector<Frame>(1)) {
            SourcePlace& place = places.emplace_back(frame.place);
            place.function =
                !frame.qualified_name.empty() ? frame.qualified_name : qualified_name_in(place.function);
            if (place.line == 0) {
                place.file = session ? session->offset_of(within_call) : fmt::format("{:#x}", within_call);
            }
        }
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
