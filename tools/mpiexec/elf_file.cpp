#include "mpiexec/elf_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace tern::mpiexec {
namespace {

// Fewer at the end of the file.
template <class Item>
std::vector<Item> read_items(const Descriptor& file, std::uint64_t offset, std::size_t count) {
    constexpr std::size_t most_items = 4096;  // real programs have a few dozen segments and dynamic entries
    std::vector<Item> items(std::min(count, most_items));
    const ssize_t length = pread(file.get(), items.data(), items.size() * sizeof(Item), static_cast<off_t>(offset));
    items.resize(std::max<ssize_t>(length, 0) / sizeof(Item));
    return items;
}

}  // namespace

Dependencies dependencies_of(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const auto header = read_items<Elf64_Ehdr>(file, 0, 1);
    if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
        header[0].e_ident[EI_CLASS] != ELFCLASS64)
        return {};

    const auto segments = read_items<Elf64_Phdr>(file, header[0].e_phoff, header[0].e_phnum);
    std::vector<Elf64_Dyn> entries;
    for (const Elf64_Phdr& segment : segments) {
        if (segment.p_type == PT_DYNAMIC)
            entries = read_items<Elf64_Dyn>(file, segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn));
    }

    std::uint64_t strings = 0;  // the table's offset in the file
    for (const Elf64_Dyn& entry : entries) {
        if (entry.d_tag != DT_STRTAB) continue;
        for (const Elf64_Phdr& segment : segments) {
            const std::uint64_t within = entry.d_un.d_ptr - segment.p_vaddr;
            if (segment.p_type == PT_LOAD && within < segment.p_filesz) strings = segment.p_offset + within;
        }
    }

    Dependencies dependencies;
    for (const Elf64_Dyn& entry : entries) {
        if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH) continue;
        const auto letters = read_items<char>(file, strings + entry.d_un.d_val, PATH_MAX);
        std::string& text = entry.d_tag == DT_NEEDED  ? dependencies.libraries.emplace_back()
                            : entry.d_tag == DT_RPATH ? dependencies.rpath
                                                      : dependencies.runpath;
        text.assign(letters.begin(), std::find(letters.begin(), letters.end(), '\0'));
    }
    return dependencies;
}

}  // namespace tern::mpiexec
