#include "file_system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstring>

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

// Offsets and sizes in lov_user_md_v1 and _v3, lov_comp_md_v1 and lov_comp_md_entry_v1.
constexpr int pattern_at = 4, unit_at = 24, factor_at = 28, first_target_at = 30, plain_bytes = 32, pool_bytes = 16;
constexpr int bytes_for_each_target = 24;
constexpr int size_at = 4, components_at = 14, composite_bytes = 32;
constexpr int flags_at = 4, begin_at = 8, end_at = 16, layout_at = 24, layout_size_at = 28, component_bytes = 48;
constexpr std::uint32_t plain_magic = 0x0BD10BD0, pooled_magic = 0x0BD30BD0, composite_magic = 0x0BD60BD0;
constexpr std::uint16_t minus_one = 0xffff;

std::atomic<FileSystem*> current;

FileSystem* owner_of(int descriptor) {
    FileSystem* system = current;
    return system && system->descriptor == descriptor ? system : nullptr;
}

int failure(int number) {
    errno = number;
    return -1;
}

template <class Field>
void put(FileSystem::Layout& layout, std::size_t offset, Field value) {
    std::memcpy(&layout[offset], &value, sizeof value);
}

template <class Field>
Field get(const void* layout, std::size_t offset) {
    Field value;
    std::memcpy(&value, static_cast<const char*>(layout) + offset, sizeof value);
    return value;
}

}  // namespace

FileSystem::FileSystem(std::string file) : path(std::move(file)) { current = this; }
FileSystem::~FileSystem() { current = nullptr; }

FileSystem::Layout FileSystem::plain(std::uint32_t unit, std::uint16_t factor, bool in_pool) {
    Layout made(plain_bytes + (in_pool ? pool_bytes : 0) + (factor == minus_one ? 0 : factor * bytes_for_each_target));
    put(made, 0, in_pool ? pooled_magic : plain_magic);
    put<std::uint32_t>(made, pattern_at, 1);
    put(made, unit_at, unit);
    put(made, factor_at, factor);
    put(made, first_target_at, minus_one);
    return made;
}

FileSystem::Layout FileSystem::composite(const std::vector<Component>& components) {
    Layout made(composite_bytes + components.size() * component_bytes);
    put(made, 0, composite_magic);
    put<std::uint16_t>(made, components_at, components.size());
    for (std::size_t i = 0; i < components.size(); ++i) {
        const auto& [begin, layout, flags] = components[i];
        const bool ends = i + 1 < components.size() && components[i + 1].begin > 0;
        const std::size_t entry = composite_bytes + i * component_bytes;
        put(made, entry + flags_at, flags);
        put(made, entry + begin_at, begin);
        put<std::uint64_t>(made, entry + end_at, ends ? components[i + 1].begin : -1);
        put<std::uint32_t>(made, entry + layout_at, made.size());
        put<std::uint32_t>(made, entry + layout_size_at, layout.size());
        made.insert(made.end(), layout.begin(), layout.end());
    }
    put<std::uint32_t>(made, size_at, made.size());
    return made;
}

int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    const int descriptor = REAL(open)(path, flags, mode);
    FileSystem* system = current;
    if (!system || path != system->path || descriptor < 0) return descriptor;

    system->descriptor = descriptor;
    const bool delays = (flags & O_NOCTTY) && (flags & O_ASYNC);
    if (system->layout.empty() && !delays && (flags & O_ACCMODE) != O_RDONLY) system->layout = system->default_layout;
    return descriptor;
}

int close(int descriptor) {
    if (FileSystem* system = owner_of(descriptor)) system->descriptor = -1;
    return REAL(close)(descriptor);
}

int fstatfs(int descriptor, struct statfs* facts) noexcept {
    const int result = REAL(fstatfs)(descriptor, facts);
    if (const FileSystem* system = owner_of(descriptor); system && system->is_lustre) facts->f_type = 0x0BD00BD0;
    return result;
}

int fsetxattr(int descriptor, const char* name, const void* value, size_t size, int flags) noexcept {
    FileSystem* system = owner_of(descriptor);
    if (!system) return REAL(fsetxattr)(descriptor, name, value, size, flags);
    ++system->attribute_calls;
    if (!system->is_lustre || std::strcmp(name, "lustre.lov") != 0) return failure(EOPNOTSUPP);
    if (size < plain_bytes) return failure(ERANGE);
    if (!system->layout.empty()) return 0;
    const auto unit = get<std::uint32_t>(value, unit_at);
    if (system->refuses_layouts || get<std::uint32_t>(value, 0) != plain_magic ||
        get<std::uint32_t>(value, pattern_at) > 1 || unit % (1 << 16) != 0 ||
        get<std::uint16_t>(value, first_target_at) != minus_one)
        return failure(EINVAL);
    const int factor = std::clamp<int>(get<std::uint16_t>(value, factor_at), 1, FileSystem::targets);
    system->layout = FileSystem::plain(unit ? unit : FileSystem::default_unit, factor);
    return 0;
}

ssize_t fgetxattr(int descriptor, const char* name, void* value, size_t size) noexcept {
    FileSystem* system = owner_of(descriptor);
    if (!system) return REAL(fgetxattr)(descriptor, name, value, size);
    ++system->attribute_calls;
    if (!system->is_lustre || std::strcmp(name, "lustre.lov") != 0) return failure(EOPNOTSUPP);
    if (system->layout.empty()) return failure(ENODATA);
    if (size < system->layout.size()) return failure(ERANGE);
    std::copy(system->layout.begin(), system->layout.end(), static_cast<char*>(value));
    return std::ssize(system->layout);
}

ssize_t pread(int descriptor, void* to, size_t bytes, off_t offset) {
    if (FileSystem* system = owner_of(descriptor)) system->accesses.push_back({offset, offset + off_t(bytes)});
    return REAL(pread)(descriptor, to, bytes, offset);
}

ssize_t pwrite(int descriptor, const void* from, size_t bytes, off_t offset) {
    if (FileSystem* system = owner_of(descriptor)) {
        if (system->is_lustre && system->layout.empty()) return failure(EBADF);
        system->accesses.push_back({offset, offset + off_t(bytes)});
    }
    return REAL(pwrite)(descriptor, from, bytes, offset);
}
