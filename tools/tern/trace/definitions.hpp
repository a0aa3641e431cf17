// The global definitions of an OTF2 archive, gathered while its events are written.
#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "base/system.hpp"
#include "survey/code_place.hpp"
#include "tern/trace/otf2.hpp"

namespace tern::command {

// A rank's first thread has the rank's own number.
inline OTF2_LocationRef location_of(int rank, int thread) { return std::uint64_t(thread) << 32 | rank; }

class Definitions {
public:
    // Of an Enter: a string that names the place of the call.
    static constexpr OTF2_AttributeRef call_site_attribute = 0;

    explicit Definitions(int ranks) : hosts_(ranks) {}

    void add_location(int rank, int thread, const std::string& host, std::uint64_t events);
    OTF2_RegionRef region(const std::string& procedure) { return number_in(regions_, procedure); }
    OTF2_StringRef place(const survey::CodePlace& place) { return number_in(places_, place); }
    void add_times(Nanoseconds first, Nanoseconds last) {
        first_ = std::min(first_, first);
        last_ = std::max(last_, last);
    }
    // `members` is called only for a context that is new.
    template <class Members>
    OTF2_CommRef communicator(std::uint64_t context, const std::string& name, Members members) {
        const OTF2_CommRef number = number_in(contexts_, context);
        if (number == communicators_.size()) communicators_.push_back({name, number_in(groups_, members())});
        if (communicators_[number].name.empty()) communicators_[number].name = name;
        return number;
    }
    OTF2_RmaWinRef window(OTF2_CommRef communicator) { return number_in(windows_, communicator); }

    void write(OTF2_GlobalDefWriter* writer, Nanoseconds calendar_offset) const;

private:
    struct Communicator {
        std::string name;
        std::uint32_t group;
    };

    template <class Key>
    static std::uint32_t number_in(std::map<Key, std::uint32_t>& numbers, const Key& key) {
        return numbers.try_emplace(key, numbers.size()).first->second;
    }

    Nanoseconds first_ = std::numeric_limits<Nanoseconds>::max();
    Nanoseconds last_ = 0;
    std::vector<std::string> hosts_;
    std::map<survey::CodePlace, std::uint32_t> places_;  // their names are the first strings
    std::map<OTF2_LocationRef, std::uint64_t> event_counts_;
    std::map<std::string, std::uint32_t> regions_;
    std::map<std::uint64_t, std::uint32_t> contexts_;
    std::map<std::vector<std::uint64_t>, std::uint32_t> groups_;
    std::map<OTF2_CommRef, std::uint32_t> windows_;
    std::vector<Communicator> communicators_;
};

}  // namespace tern::command
