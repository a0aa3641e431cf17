// The addresses of device memory, and the file that holds its bytes.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "driver.hpp"

namespace fake {
namespace {

constexpr std::size_t arena_size = std::size_t{32} << 30;
constexpr int inaccessible = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

auto& reservations = *new std::map<Address, std::size_t>;
Address arena = 0;
std::size_t file_size = 0;

Address round_up(Address address, std::size_t alignment) { return (address + alignment - 1) / alignment * alignment; }

}  // namespace

Address reserve(std::size_t size, std::size_t alignment) {
    if (!arena) {
        // All processes ask for the same place, so that an address alone does not tell whose memory it is.
        void* start = mmap(reinterpret_cast<void*>(0x7e9000000000), 2 * arena_size, PROT_NONE, inaccessible, -1, 0);
        require(start != MAP_FAILED, out_of_memory);
        arena = reinterpret_cast<Address>(start);
    }
    require(size < arena_size, out_of_memory);
    Address base = round_up(arena, alignment);
    for (const auto& [taken, length] : reservations) {
        if (base + size <= taken) break;
        base = round_up(taken + length, alignment);
    }
    require(base + size <= arena + arena_size, out_of_memory);
    reservations[base] = size;
    return base;
}

void unreserve(Address base) { reservations.erase(base); }

Range reservation_at(Address address) {
    auto next = reservations.upper_bound(address);
    if (next == reservations.begin()) return {};
    const auto [base, size] = *--next;
    return address < base + size ? Range{base, size} : Range{};
}

bool is_device_address(Address address) { return arena && address - arena < arena_size; }

std::byte* bytes_behind(Address address) {
    return reinterpret_cast<std::byte*>(is_device_address(address) ? address + arena_size : address);
}

int memory_file() {
    static const int file = memfd_create("fake-cuda", MFD_CLOEXEC);
    return file;
}

std::size_t extend_file(std::size_t size) {
    const std::size_t offset = file_size;
    file_size += round_up(size, page);
    require(ftruncate(memory_file(), file_size) == 0, out_of_memory);
    return offset;
}

void discard(std::size_t file_offset, std::size_t size) {
    fallocate(memory_file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, file_offset, round_up(size, page));
}

void map(Address address, std::size_t size, int file, std::size_t file_offset) {
    void* bytes = mmap(bytes_behind(address), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, file_offset);
    require(bytes != MAP_FAILED, out_of_memory);
}

void unmap(Address address, std::size_t size) {
    require(mmap(bytes_behind(address), size, PROT_NONE, inaccessible | MAP_FIXED, -1, 0) != MAP_FAILED, out_of_memory);
}

}  // namespace fake
