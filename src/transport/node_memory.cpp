#include "transport/node_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <map>

#include "base/error.hpp"
#include "base/system.hpp"
#include "launch/job.hpp"
#include "launch/text.hpp"

namespace tern::transport {
namespace {

constinit int node_file = -1;

// Keeps other processes from growing the file.
struct GrowthLock {
    GrowthLock() {
        if (TEMP_FAILURE_RETRY(set(F_WRLCK)) != 0) fail_with_errno(ErrorClass::no_mem, "cannot lock shared memory");
    }
    ~GrowthLock() { set(F_UNLCK); }

    static int set(short type) {
        const flock whole_file{.l_type = type, .l_whence = SEEK_SET};
        return fcntl(node_file, F_SETLKW, &whole_file);
    }
};

// Passing this limit would bring a signal, not an error.
void check_file_size_limit(Count size) {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (static_cast<rlim_t>(size) > limit.rlim_cur) {
        fail(ErrorClass::no_mem, "the machine's shared memory would have {} bytes, but ulimit -f allows a file {}",
             size, static_cast<Count>(limit.rlim_cur));
    }
}

[[noreturn]] void fail_to(const char* action, Count bytes) {
    fail_with_errno(ErrorClass::no_mem, fmt::format("cannot {} {} bytes of shared memory", action, bytes));
}

std::byte* map_file(void* address, Place place, Count bytes) {
    const int flags = MAP_SHARED | (address ? MAP_FIXED : 0);
    void* mapped = mmap(address, bytes, PROT_READ | PROT_WRITE, flags, node_file, place);
    if (mapped == MAP_FAILED) fail_to("map", bytes);
    return static_cast<std::byte*>(mapped);
}

auto& views() {
    static auto& by_range = *new std::map<std::pair<Place, Place>, View*>;
    return by_range;
}

}  // namespace

std::byte* open_node_memory(Count bytes) {
    check_file_size_limit(bytes);
    node_file = launch::take_node_memory().release();
    // Unlike ftruncate, this cannot cut off what a faster rank has appended.
    if (TEMP_FAILURE_RETRY(fallocate(node_file, 0, bytes - 1, 1)) != 0) fail_to("reserve", bytes);
    if (!launch::job().real_placement) return map_file(nullptr, 0, bytes);
    return map_file(nullptr, extend_node_memory(round_up(bytes, granule)), bytes);
}

bool node_memory_is_open() { return node_file >= 0; }

Place extend_node_memory(Count bytes) {
    const ErrnoKeeper keeper;
    const GrowthLock lock;
    const Place place = round_up<Place>(lseek(node_file, 0, SEEK_END), std::min(bytes, granule));
    check_file_size_limit(place + bytes);
    if (ftruncate(node_file, place + bytes) != 0) fail_to("reserve", bytes);
    return place;
}

std::span<std::byte> map_node_memory(Place place, Count bytes) {
    const ErrnoKeeper keeper;
    if (bytes < huge_page) return {map_file(nullptr, place, bytes), static_cast<std::size_t>(bytes)};
    void* reserved = mmap(nullptr, bytes + huge_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED) fail_to("map", bytes);
    const Count lead = -reinterpret_cast<std::uintptr_t>(reserved) % huge_page;
    std::byte* address = map_file(static_cast<std::byte*>(reserved) + lead, place, bytes);
    if (lead > 0) munmap(reserved, lead);
    munmap(address + bytes, huge_page - lead);
    return {address, static_cast<std::size_t>(bytes)};
}

void commit_node_memory(Place place, Count bytes) {
    const ErrnoKeeper keeper;
    static const bool strict = launch::read_file("/proc/sys/vm/overcommit_memory") == "2\n";
    if (strict && TEMP_FAILURE_RETRY(fallocate(node_file, 0, place, bytes)) != 0) fail_to("commit", bytes);
}

void discard_node_memory(Place place, Count bytes) {
    const ErrnoKeeper keeper;
    TEMP_FAILURE_RETRY(fallocate(node_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place, bytes));
}

void read_node_memory(Place place, std::span<std::byte> to) {
    const ErrnoKeeper keeper;
    const Place end = place + std::ssize(to);
    for (Place at = place; (at = lseek(node_file, at, SEEK_DATA)) >= 0 && at < end;) {
        const Place hole = std::min<Place>(lseek(node_file, at, SEEK_HOLE), end);
        const ssize_t length = TEMP_FAILURE_RETRY(pread(node_file, to.data() + (at - place), hole - at, at));
        if (length < 0) return;
        at += length;
    }
}

Ref<View> View::of(Place place, Count bytes) {
    const std::pair range{place / granule * granule, round_up(place + bytes, granule)};
    if (const auto known = views().find(range); known != views().end()) return known->second;
    Ref<View> view = make<View>(range.first, range.second);
    views().emplace(range, view.get());
    if (range.second - range.first == granule) view->retain();
    return view;
}

View::View(Place begin, Place end) : begin_(begin), memory_(map_node_memory(begin, end - begin)) {
    const ErrnoKeeper keeper;
    madvise(memory_.data(), memory_.size(), MADV_DONTDUMP);  // its owner's core file has it
}

View::~View() {
    views().erase({begin_, begin_ + std::ssize(memory_)});
    munmap(memory_.data(), memory_.size());
}

}  // namespace tern::transport
