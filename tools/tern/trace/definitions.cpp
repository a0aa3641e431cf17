#include "tern/trace/definitions.hpp"

#include <numeric>

namespace tern::command {
namespace {

template <class Key>
std::vector<const Key*> in_order(const std::map<Key, std::uint32_t>& numbers) {
    std::vector<const Key*> keys(numbers.size());
    for (const auto& [key, number] : numbers) keys[number] = &key;
    return keys;
}

}  // namespace

void Definitions::add_location(int rank, int thread, const std::string& host, std::uint64_t events) {
    hosts_[rank] = host;
    event_counts_[location_of(rank, thread)] = events;
}

// Readers want each kind in the order of its numbers, and after what it refers to.
void Definitions::write(OTF2_GlobalDefWriter* writer, Nanoseconds calendar_offset) const {
    using otf2::check;
    const Nanoseconds first = std::min(first_, last_);
    check(OTF2_GlobalDefWriter_WriteClockProperties(writer, 1'000'000'000, first, last_ - first + 1,
                                                    first + calendar_offset));

    survey::PlaceNames names;
    for (const auto& [place, number] : places_) names[place];
    survey::name_places(names);
    OTF2_StringRef string_count = 0;
    for (const survey::CodePlace* place : in_order(places_))
        check(OTF2_GlobalDefWriter_WriteString(writer, string_count++, names[*place].c_str()));
    std::map<std::string, OTF2_StringRef> strings;
    const auto string = [&](const std::string& text) {
        const auto [entry, is_new] = strings.try_emplace(text, string_count);
        if (is_new) check(OTF2_GlobalDefWriter_WriteString(writer, string_count++, text.c_str()));
        return entry->second;
    };
    check(OTF2_GlobalDefWriter_WriteAttribute(writer, call_site_attribute, string("call site"),
                                              string("where the program made the call"), OTF2_TYPE_STRING));

    OTF2_RegionRef region = 0;
    for (const std::string* name : in_order(regions_))
        check(OTF2_GlobalDefWriter_WriteRegion(writer, region++, string(*name), string(*name), string(""),
                                               OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_MPI, OTF2_REGION_FLAG_NONE,
                                               string("MPI"), 0, 0));

    check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, string("job"), string("machine"),
                                                   OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    std::map<std::string, std::uint32_t> nodes;
    for (std::uint32_t rank = 0; rank < hosts_.size(); ++rank) {
        const std::size_t known = nodes.size();
        const OTF2_SystemTreeNodeRef node = number_in(nodes, hosts_[rank]) + 1;
        if (nodes.size() > known)
            check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, node, string(hosts_[rank]), string("node"), 0));
        check(OTF2_GlobalDefWriter_WriteLocationGroup(writer, rank, string(fmt::format("rank {}", rank)),
                                                      OTF2_LOCATION_GROUP_TYPE_PROCESS, node,
                                                      OTF2_UNDEFINED_LOCATION_GROUP));
    }
    for (const auto& [location, events] : event_counts_)
        check(OTF2_GlobalDefWriter_WriteLocation(writer, location, string(fmt::format("thread {}", location >> 32)),
                                                 OTF2_LOCATION_TYPE_CPU_THREAD, events,
                                                 static_cast<std::uint32_t>(location)));

    OTF2_GroupRef group = 0;
    const auto write_group = [&](OTF2_GroupType type, const std::vector<std::uint64_t>& members) {
        check(OTF2_GlobalDefWriter_WriteGroup(writer, group++, string(""), type, OTF2_PARADIGM_MPI,
                                              OTF2_GROUP_FLAG_NONE, members.size(), members.data()));
    };
    std::vector<std::uint64_t> everyone(hosts_.size());
    std::iota(everyone.begin(), everyone.end(), 0);
    write_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, everyone);
    for (const auto* members : in_order(groups_)) write_group(OTF2_GROUP_TYPE_COMM_GROUP, *members);

    OTF2_CommRef communicator = 0;
    for (const Communicator& each : communicators_)
        check(OTF2_GlobalDefWriter_WriteComm(writer, communicator++, string(each.name), each.group + 1,
                                             OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    OTF2_RmaWinRef window = 0;
    for (const OTF2_CommRef* own : in_order(windows_))
        check(OTF2_GlobalDefWriter_WriteRmaWin(writer, window++, string(communicators_[*own].name), *own,
                                               OTF2_RMA_WIN_FLAG_NONE));
}

}  // namespace tern::command
