#include "rma/kernel_access.hpp"

#include <algorithm>
#include <climits>

#include "rma/coverage.hpp"

namespace tern {
namespace {

// Scattered data of the origin's passes through a stage of this size. It also bounds one system call.
constexpr Count longest_kernel_access = 256_KiB;
// An access to a target with more regions than this is left to the target, which has them indexed.
constexpr Count most_regions_read = 4096;

// The owner may be changing its list. What is read then can only be wrong about regions that no right access touches.
bool is_attached(const transport::PeerMemory& memory, Aint listing_address, const Extent& extent) {
    Attachments::Listing listing{};
    if (!memory.read(listing_address, std::as_writable_bytes(std::span(&listing, 1))) || listing.count <= 0 ||
        listing.count > most_regions_read)
        return false;
    std::vector<Run> regions(listing.count);
    if (!memory.read(listing.regions, std::as_writable_bytes(std::span(regions)))) return false;
    return is_covered(extent, [&](Aint byte) {
        const auto holder =
            std::ranges::find_if(regions, [&](const Run& each) { return each.offset <= byte && byte < each.end(); });
        return holder == regions.end() ? byte : holder->end();
    });
}

}  // namespace

bool try_access_through_kernel(Window& window, int rank, OneSided direction, const Buffer& origin, const Extent& target,
                               Count bytes) {
    transport::PeerMemory& memory = window.shard().peer(window.group()[rank]).route.local.memory;
    const Aint address = window.targets[rank].part->address;
    const bool is_dynamic = window.flavor == Flavor::dynamic;
    if (!memory.is_accessible() || (is_dynamic && !is_attached(memory, address, target))) return false;

    const Aint base = (is_dynamic ? 0 : address) + target.offset;
    std::vector<std::byte> stage(origin.contiguous() ? 0 : std::min(bytes, longest_kernel_access));
    std::vector<iovec> runs;
    Cursor cursor(*target.type);
    for (Count done = 0, size = 0; done < bytes; done += size) {
        const Count most = std::min(bytes - done, longest_kernel_access);
        runs.clear();
        for (size = 0; size < most && runs.size() < IOV_MAX;) {
            const Run run = cursor.next(most - size);
            runs.push_back({displace(nullptr, base + run.offset), static_cast<std::size_t>(run.size)});
            size += run.size;
        }
        const std::span<std::byte> piece(stage.empty() ? origin.data() + done : stage.data(), size);
        if (direction == OneSided::put && !stage.empty()) origin.pack(done, piece);
        if (!(direction == OneSided::put ? memory.write(runs, piece) : memory.read(runs, piece))) return false;
        if (direction == OneSided::get && !stage.empty()) origin.unpack(done, piece);
    }
    return true;
}

}  // namespace tern
