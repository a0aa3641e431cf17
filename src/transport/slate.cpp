#include "transport/slate.hpp"

#include <sys/mman.h>

#include <unordered_map>

namespace tern::transport {
namespace {

// Many ranks with many calls under way could pass the 65,530 mappings that Linux allows a process by default.
constexpr std::size_t most_mapped = 8192;

struct Slates {
    std::vector<Place> own;
    std::unordered_map<Place, Slate*> mapped;
};

Slates& slates() {
    static Slates& known = *new Slates;
    return known;
}

}  // namespace

Place Slate::take(int users) {
    std::vector<Place>& own = slates().own;
    auto unused =
        std::ranges::find_if(own, [](Place each) { return at(each).users_.load(std::memory_order_acquire) == 0; });
    if (unused == own.end()) {
        const Place place = extend_node_memory(size);
        commit_node_memory(place, size);
        unused = own.insert(own.end(), place);
    }
    at(*unused).users_.store(users, std::memory_order_relaxed);  // the message that hands it on orders this
    return *unused;
}

Slate& Slate::at(Place place) {
    auto& mapped = slates().mapped;
    if (const auto known = mapped.find(place); known != mapped.end()) return *known->second;
    if (mapped.size() == most_mapped) {
        for (const auto& [other, slate] : mapped) munmap(slate, size);
        mapped.clear();
    }
    return *mapped.emplace(place, reinterpret_cast<Slate*>(map_node_memory(place, size).data())).first->second;
}

std::vector<std::span<std::byte>> Slate::all_own() {
    std::vector<std::span<std::byte>> all;
    for (const Place place : slates().own) all.emplace_back(at(place).data_, size);
    return all;
}

}  // namespace tern::transport
