#include "diagnostics/unit_index.hpp"

#include "base/bytes.hpp"

#include <algorithm>

namespace isoshmem {
namespace {

bool is_class(int tag) {
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

} // namespace

UnitIndex::UnitIndex(const Libdw& dw, Dwarf_Die unit) : dw_(dw) {
    add_children(unit, std::nullopt);
}

std::vector<Dwarf_Die> UnitIndex::children_of(Dwarf_Die parent) const {
    std::vector<Dwarf_Die> children;
    Dwarf_Die child{};
    for (int status = dw_.first_child(&parent, &child); status == 0;
         status = dw_.next_sibling(&child, &child)) {
        children.push_back(child);
    }
    return children;
}

void UnitIndex::add_children(Dwarf_Die parent, std::optional<Dwarf_Die> scope) {
    for (Dwarf_Die& child : children_of(parent)) {
        const int tag = dw_.tag_of(&child);
        if (tag == DW_TAG_subprogram) {
            Dwarf_Addr base = 0;
            Dwarf_Addr start = 0;
            Dwarf_Addr end = 0;
            for (std::ptrdiff_t next = 0; (next = dw_.next_range(&child, next, &base, &start, &end)) > 0;) {
                code_.emplace(start, Code{end, child});
            }
        }
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module || is_class(tag)) {
            if (scope) {
                scopes_.emplace(child.addr, *scope);
            }
            add_children(child, child);
        } else if (tag == DW_TAG_lexical_block) {
            add_children(child, scope);
        }
    }
}

std::vector<Dwarf_Die> UnitIndex::functions_at(Dwarf_Addr address) const {
    const auto after = code_.upper_bound(address);
    if (after == code_.begin() || std::prev(after)->second.end <= address) {
        return {};
    }
    std::vector<Dwarf_Die> functions{std::prev(after)->second.function};
    for (std::vector<Dwarf_Die> rest = children_of(functions.front()); !rest.empty();) {
        Dwarf_Die entry = rest.back();
        rest.pop_back();
        const int tag = dw_.tag_of(&entry);
        if (tag == DW_TAG_inlined_subroutine && dw_.has_address(&entry, address) == 1) {
            functions.push_back(entry);
            rest = children_of(entry);
        } else if (tag == DW_TAG_lexical_block) {
            std::ranges::copy(children_of(entry), std::back_inserter(rest));
        }
    }
    return functions;
}

std::optional<Dwarf_Word> UnitIndex::number(Dwarf_Die entry, unsigned name) const {
    Dwarf_Attribute value{};
    Dwarf_Word word = 0;
    return dw_.number_in(dw_.own_attribute(&entry, name, &value), &word) == 0 ? std::optional(word)
                                                                              : std::nullopt;
}

std::optional<Dwarf_Die> UnitIndex::follow(Dwarf_Die entry, unsigned name) const {
    Dwarf_Attribute value{};
    Dwarf_Die other{};
    return dw_.entry_in(dw_.own_attribute(&entry, name, &value), &other) != nullptr ? std::optional(other)
                                                                                    : std::nullopt;
}

// The type of a lambda has no name, and is passed over.
std::optional<TypeArgument> UnitIndex::first_type_argument(Dwarf_Die entry) const {
    for (Dwarf_Die& child : children_of(entry)) {
        std::optional<Dwarf_Die> type =
            dw_.tag_of(&child) == DW_TAG_template_type_parameter ? follow(child, DW_AT_type) : std::nullopt;
        while (type && (dw_.tag_of(&*type) == DW_TAG_const_type || dw_.tag_of(&*type) == DW_TAG_typedef)) {
            type = follow(*type, DW_AT_type);
        }
        if (const char* const name = type ? dw_.name_of(&*type) : nullptr;
            type && name != nullptr && *name != '<') {
            // Compilers spell the fundamental types, and so a template's arguments, in different ways.
            const std::string_view text = name;
            const std::optional<Dwarf_Word> encoding = number(*type, DW_AT_encoding);
            return TypeArgument{name, mix_hash(encoding.value_or(mix_hash(0, text.substr(0, text.find('<')))),
                                               number(*type, DW_AT_byte_size).value_or(0))};
        }
    }
    return std::nullopt;
}

void UnitIndex::describe(Dwarf_Die function, Frame& frame) const {
    // From an inlined call to the function, and from its definition to its declaration.
    for (std::optional<Dwarf_Die> next = function; next;) {
        function = *next;
        frame.type = frame.type ? frame.type : first_type_argument(function);
        next = follow(function, DW_AT_abstract_origin);
        next = next ? next : follow(function, DW_AT_specification);
    }
    frame.qualified_name.clear();
    for (std::optional<Dwarf_Die> entry = function; entry;) {
        const char* const name = dw_.name_of(&*entry);
        if (name != nullptr) {
            const std::string plain = without_template_arguments(name);
            frame.qualified_name = frame.qualified_name.empty() ? plain : plain + "::" + frame.qualified_name;
        }
        if (const std::optional<TypeArgument> type =
                is_class(dw_.tag_of(&*entry)) ? first_type_argument(*entry) : std::nullopt) {
            frame.class_type = type;
        }
        const auto scope = scopes_.find(entry->addr);
        entry = scope != scopes_.end() ? std::optional(scope->second) : std::nullopt;
    }
}

} // namespace isoshmem
