// The functions of one compilation unit. DWARF is a tree with no links upwards and no index of functions, and
// libdw would walk all of it for each question.
#pragma once

#include "diagnostics/debug_info.hpp"
#include "diagnostics/libdw.hpp"

#include <map>
#include <optional>
#include <unordered_map>

namespace isoshmem {

class UnitIndex {
public:
    UnitIndex(const Libdw& dw, Dwarf_Die unit);

    /// The function that holds the address, and then each that is inlined there, down to the innermost.
    std::vector<Dwarf_Die> functions_at(Dwarf_Addr address) const;

    /// Fills in all of a frame but its place.
    void describe(Dwarf_Die function, Frame& frame) const;

    std::optional<Dwarf_Word> number(Dwarf_Die entry, unsigned name) const;

private:
    struct Code {
        Dwarf_Addr end;
        Dwarf_Die function;
    };

    void add_children(Dwarf_Die parent, std::optional<Dwarf_Die> scope);
    std::vector<Dwarf_Die> children_of(Dwarf_Die parent) const;
    std::optional<Dwarf_Die> follow(Dwarf_Die entry, unsigned name) const;
    std::optional<TypeArgument> first_type_argument(Dwarf_Die entry) const;

    const Libdw& dw_;
    std::map<Dwarf_Addr, Code> code_;                   ///< by its start
    std::unordered_map<const void*, Dwarf_Die> scopes_; ///< the namespace, class or function around each
};

} // namespace isoshmem
