#include "stacks/names.hpp"

#include <dwarf.h>
#include <fmt/core.h>

#include "stacks/short_name.hpp"
#include "survey/code_place.hpp"

namespace tern::stacks {
namespace {

// Clang writes no index of addresses, and libdw 0.188 then finds no unit.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
    Dwarf_Die* unit = DW(dwfl_module_addrdie)(module, address, &bias);
    if (unit && DW(dwarf_haspc)(unit, address - bias) > 0) return unit;
    for (unit = nullptr; (unit = DW(dwfl_module_nextcu)(module, unit, &bias));)
        if (DW(dwarf_haspc)(unit, address - bias) > 0) break;
    return unit;
}

// The function that holds the address, and then those inlined in it there. Unlike dwarf_getscopes(), this also finds
// functions in namespaces, in Fortran modules and within other functions.
bool find_functions(Dwarf_Die parent, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
    Dwarf_Die child;
    for (int status = DW(dwarf_child)(&parent, &child); status == 0; status = DW(dwarf_siblingof)(&child, &child)) {
        const int tag = DW(dwarf_tag)(&child);
        const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        const bool holds = is_function && DW(dwarf_haspc)(&child, address) > 0;
        if (holds) functions.push_back(child);
        if (find_functions(child, address, functions) || holds) return true;
    }
    return false;
}

std::string text_of(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    const char* text = DW(dwarf_formstring)(DW(dwarf_attr_integrate)(&entry, name, &attribute));
    return text ? text : "";
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    DW(dwarf_formudata)(DW(dwarf_attr)(&entry, name, &attribute), &number);
    return number;
}

// Only a mangled name has the class and the namespace. A function that is not external may have it in `symbol` alone.
std::string name_of(Dwarf_Die& function, const std::string& symbol) {
    for (const std::string& mangled : {text_of(function, DW_AT_linkage_name), symbol})
        if (mangled.starts_with("_Z")) return short_name(mangled);
    const std::string plain = text_of(function, DW_AT_name);
    return short_name(plain.empty() ? symbol : plain);
}

std::string position_text(const char* file, Dwarf_Word line) {
    return file && line > 0 ? fmt::format("{}:{}", survey::file_name(file), line) : "";
}

std::string position_at(Dwarf_Die* unit, Dwarf_Addr address) {
    Dwarf_Line* line = DW(dwarf_getsrc_die)(unit, address);
    int number = 0;
    if (!line || DW(dwarf_lineno)(line, &number) != 0) return "";
    return position_text(DW(dwarf_linesrc)(line, nullptr, nullptr), number);
}

std::string position_of_call(Dwarf_Die* unit, Dwarf_Die& inlined) {
    Dwarf_Files* files = nullptr;
    if (DW(dwarf_getsrcfiles)(unit, &files, nullptr) != 0) return "";
    return position_text(DW(dwarf_filesrc)(files, number_of(inlined, DW_AT_call_file), nullptr, nullptr),
                         number_of(inlined, DW_AT_call_line));
}

}  // namespace

std::string symbol_at(Dwfl_Module* module, Dwarf_Addr address) {
    GElf_Off offset = 0;
    GElf_Sym symbol{};
    const char* name = DW(dwfl_module_addrinfo)(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
    return name && offset < symbol.st_size ? name : "";
}

ModuleFile::ModuleFile(std::string path)
    : path_(std::move(path)), module_(DW(dwfl_report_elf)(modules_.get(), path_.c_str(), path_.c_str(), -1, 0, true)) {
    DW(dwfl_report_end)(modules_.get(), nullptr, nullptr);
}

std::vector<std::string> ModuleFile::frames_at(std::uint64_t offset) const {
    std::vector<std::string> frames;
    std::string position;
    const auto add = [&](const std::string& function) {
        const std::string where = position.empty() ? survey::describe_offset({path_, offset}) : position;
        frames.push_back(function.empty() ? where : fmt::format("{} ({})", function, where));
    };
    const std::string symbol = module_ ? symbol_at(module_, offset) : "";
    Dwarf_Addr bias = 0;
    if (Dwarf_Die* unit = module_ ? unit_at(module_, offset, bias) : nullptr) {
        position = position_at(unit, offset - bias);
        std::vector<Dwarf_Die> functions;
        for (find_functions(*unit, offset - bias, functions); !functions.empty(); functions.pop_back()) {
            // mpi.h wraps procedures in inline functions, which check their buffers.
            if (!position.starts_with("mpi.h:")) add(name_of(functions.back(), functions.size() == 1 ? symbol : ""));
            position = position_of_call(unit, functions.back());
        }
    }
    if (frames.empty()) add(short_name(symbol));
    return frames;
}

}  // namespace tern::stacks
