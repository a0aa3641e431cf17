#include "launch/mixed_abis.hpp"

#include <link.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "launch/mpi_libraries.hpp"

namespace tern::launch {
namespace {

// A file that is loaded, and an MPI library that it was linked with.
struct Linkage {
    std::string file;
    const MpiLibrary* library;

    std::string_view abi() const { return library->abi; }
};

void add_linkages(const dl_phdr_info& file, const ElfW(Phdr) & segment, std::vector<Linkage>& linkages) {
    const auto* entries = reinterpret_cast<const ElfW(Dyn)*>(file.dlpi_addr + segment.p_vaddr);
    const char* strings = nullptr;
    for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag != DT_STRTAB) continue;
        // The loader adds the file's address to this entry only where it may write it, so not in the vDSO.
        const ElfW(Addr) address = entry->d_un.d_ptr;
        strings = reinterpret_cast<const char*>(address < file.dlpi_addr ? file.dlpi_addr + address : address);
    }
    if (!strings) return;

    const MpiLibrary* own_name = nullptr;
    std::vector<const MpiLibrary*> needed;
    for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_SONAME) own_name = mpi_library_named(strings + entry->d_un.d_val);
        if (entry->d_tag == DT_NEEDED) needed.push_back(mpi_library_named(strings + entry->d_un.d_val));
    }
    if (own_name) return;
    for (const MpiLibrary* library : needed) {
        if (library) linkages.push_back({*file.dlpi_name ? file.dlpi_name : program_invocation_name, library});
    }
}

// In the order of loading, so the program comes first.
std::vector<Linkage> linkages_of_process() {
    std::vector<Linkage> linkages;
    dl_iterate_phdr(
        [](dl_phdr_info* file, std::size_t /*size*/, void* found) {
            for (const ElfW(Phdr)* segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; ++segment) {
                if (segment->p_type == PT_DYNAMIC)
                    add_linkages(*file, *segment, *static_cast<std::vector<Linkage>*>(found));
            }
            return 0;
        },
        &linkages);
    return linkages;
}

std::string describe(const Linkage& linkage) {
    const char* abi = linkage.abi() == "mpich" ? "MPICH's" : linkage.abi() == "openmpi" ? "Open MPI's" : "the standard";
    return fmt::format("{} is linked with {} ({} ABI)", linkage.file, +linkage.library->name, abi);
}

}  // namespace

std::optional<std::string> describe_mixed_abis() {
    const std::vector<Linkage> linkages = linkages_of_process();
    const auto other = std::find_if(linkages.begin(), linkages.end(),
                                    [&](const Linkage& linkage) { return linkage.abi() != linkages.front().abi(); });
    if (other == linkages.end()) return {};
    // What has the standard ABI was most likely built by the user, who can build it again.
    const Linkage& rebuilt = other->abi() == "standard" ? *other : linkages.front();
    const Linkage& kept = other->abi() == "standard" ? linkages.front() : *other;
    return fmt::format("the program mixes two ABIs of MPI: {}, but {}; compile and link {} with --abi={}",
                       describe(rebuilt), describe(kept), rebuilt.file, kept.abi());
}

void blame_mixed_abis(ErrorClass error_class, std::string_view symptom) {
    if (const auto cause = describe_mixed_abis()) fail(error_class, "{}, and {}", symptom, *cause);
}

}  // namespace tern::launch
