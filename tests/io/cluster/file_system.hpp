// Stands in for the C library's calls on one file. It notes this process's reads and writes, and can act as Lustre:
// - opening for writing gives a file the default layout, unless the flags delay that; without one it cannot be written;
// - the attribute "lustre.lov" shows the layout, and sets it once. More stripes than targets are cut down in silence.
// Each process has a layout of its own, so only that of the process that creates the file is true.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct FileSystem {
    using Layout = std::vector<char>;
    struct Component {
        std::uint64_t begin;
        Layout layout;
        std::uint32_t flags = 0;
    };
    struct Range {
        long begin, end;
    };

    static constexpr int targets = 6, default_unit = 1 << 20;
    static Layout plain(std::uint32_t unit, std::uint16_t factor, bool in_pool = false);
    static Layout composite(const std::vector<Component>& components);

    explicit FileSystem(std::string file);
    ~FileSystem();
    FileSystem(const FileSystem&) = delete;
    FileSystem& operator=(const FileSystem&) = delete;

    std::string path;
    bool is_lustre = false, refuses_layouts = false;
    Layout layout, default_layout = plain(default_unit, 1);
    int descriptor = -1, attribute_calls = 0;
    std::vector<Range> accesses;
};
