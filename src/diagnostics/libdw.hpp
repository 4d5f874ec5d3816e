// The functions of libdw, which is loaded only when a source line is needed.
#pragma once

#include "base/shared_library.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

namespace isoshmem {

struct Libdw : SharedLibrary {
    explicit Libdw(void* handle) : SharedLibrary(handle, "libdw 0.170 or later") {}

    decltype(&dwfl_linux_proc_find_elf) find_elf = find("dwfl_linux_proc_find_elf");
    decltype(&dwfl_build_id_find_debuginfo) find_local_debuginfo = find("dwfl_build_id_find_debuginfo");
    decltype(&dwfl_begin) begin = find("dwfl_begin");
    decltype(&dwfl_report_begin) report_begin = find("dwfl_report_begin");
    decltype(&dwfl_linux_proc_report) report_process = find("dwfl_linux_proc_report");
    decltype(&dwfl_report_end) report_end = find("dwfl_report_end");
    decltype(&dwfl_addrmodule) find_module = find("dwfl_addrmodule");
    decltype(&dwfl_module_info) module_info = find("dwfl_module_info");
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
    decltype(&dwarf_tag) tag_of = find("dwarf_tag");
    decltype(&dwarf_diename) name_of = find("dwarf_diename");
    decltype(&dwarf_formudata) number_in = find("dwarf_formudata");
    decltype(&dwarf_attr) own_attribute = find("dwarf_attr");
    decltype(&dwarf_formref_die) entry_in = find("dwarf_formref_die");
    decltype(&dwarf_child) first_child = find("dwarf_child");
    decltype(&dwarf_siblingof) next_sibling = find("dwarf_siblingof");
    decltype(&dwarf_ranges) next_range = find("dwarf_ranges");
};

} // namespace isoshmem
