#include "survey/code_place.hpp"

#include <fmt/core.h>
#include <link.h>
#include <unwind.h>

#include <span>
#include <utility>

#include "base/system.hpp"
#include "launch/text.hpp"
#include "survey/stack_tool.hpp"

namespace tern::survey {

CodePlace CodePlace::of_call(const void* return_address) {
    CodePlace place{.offset = reinterpret_cast<std::uintptr_t>(return_address) - 1};
    const auto look_in = [](dl_phdr_info* loaded, std::size_t /*size*/, void* result) {
        auto& sought = *static_cast<CodePlace*>(result);
        for (const ElfW(Phdr) & segment : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum)) {
            if (segment.p_type != PT_LOAD || sought.offset - loaded->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
                continue;
            sought = {*loaded->dlpi_name ? loaded->dlpi_name : "/proc/self/exe", sought.offset - loaded->dlpi_addr};
            return 1;
        }
        return 0;
    };
    const ErrnoKeeper keeper;
    if (dl_iterate_phdr(look_in, &place) == 0) return {};
    if (char path[PATH_MAX]; realpath(place.module.c_str(), path)) place.module = path;
    return place;
}

bool CodePlace::is_inside_mpi() const { return file_name(module).starts_with("libmpi"); }

bool CodePlace::is_in_c_library() const {
    const std::string_view file = file_name(module);
    return file.starts_with("libc.so") || file.starts_with("libc-2.") || file.starts_with("libpthread");
}

std::vector<const void*> find_programs_calls(std::size_t most) {
    struct Search {
        std::size_t most;
        bool was_inside = false;  // a sanitizer's frames may come first
        std::vector<const void*> found;
    } search{most};
    const auto visit = [](_Unwind_Context* frame, void* state) {
        auto& [wanted, was_inside, found] = *static_cast<Search*>(state);
        const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
        const bool inside = found.empty() && CodePlace::of_call(address).is_inside_mpi();
        was_inside |= inside;
        if (was_inside && !inside && address) found.push_back(address);
        return found.size() == wanted ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, &search);
    return search.found;
}

const void* find_programs_call() {
    const std::vector<const void*> found = find_programs_calls(1);
    return found.empty() ? nullptr : found[0];
}

std::string describe_offset(const CodePlace& place) {
    return place.module.empty() ? "an unknown place" : fmt::format("{}+{:#x}", file_name(place.module), place.offset);
}

void name_frames(FrameNames& places) {
    constexpr std::size_t most_places = 20'000;  // for the length of a command line
    std::vector<std::string> arguments{"names"};
    std::vector<FrameNames::value_type*> asked;
    for (auto& each : places) {
        const CodePlace& place = each.first;
        each.second = {place.name.empty() ? describe_offset(place) : place.name};
        if (!place.module.starts_with('/') || asked.size() == most_places) continue;
        if (asked.empty() || asked.back()->first.module != place.module) arguments.push_back(place.module);
        arguments.push_back(std::to_string(place.offset));
        asked.push_back(&each);
    }
    if (asked.empty()) return;
    const std::vector<std::string> lines = run_stack_tool(std::move(arguments));
    for (std::size_t index = 0; index < std::min(lines.size(), asked.size()); ++index) {
        const std::vector<std::string_view> frames = launch::split(lines[index], "\t");
        asked[index]->second.assign(frames.begin(), frames.end());
    }
}

void name_places(PlaceNames& places) {
    FrameNames frames;
    for (const auto& each : places) frames[each.first];
    name_frames(frames);
    for (auto& [place, name] : places) name = frames[place].at(0);
}

std::string name_of(const CodePlace& place) {
    PlaceNames places{{place, ""}};
    name_places(places);
    return places[place];
}

}  // namespace tern::survey
