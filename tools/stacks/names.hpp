// From addresses to functions and source lines.
#pragma once

#include <string>
#include <vector>

#include "stacks/libdw.hpp"

namespace tern::stacks {

// The symbol that spans the address, or nothing. One that merely comes before it, in a stripped file, does not count.
std::string symbol_at(Dwfl_Module* module, Dwarf_Addr address);

class ModuleFile {
public:
    explicit ModuleFile(std::string path);

    // "function (file:line)" or as much as is known, and the same for each call that the function was inlined at.
    std::vector<std::string> frames_at(std::uint64_t offset) const;

private:
    std::string path_;
    Modules modules_ = begin_modules();
    Dwfl_Module* module_;
};

}  // namespace tern::stacks
