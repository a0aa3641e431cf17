// Finds the memory that another library maps for itself, by comparing the process's mappings around calls into it.
#pragma once

#include <mutex>
#include <vector>

#include "base/types.hpp"

namespace tern::survey {

struct AddressRange {
    std::uintptr_t begin;
    std::uintptr_t end;
};

class Footprint {
public:
    // What is mapped during its life is added to the footprint. With none it does nothing.
    class Scope {
    public:
        explicit Scope(Footprint* footprint) : footprint_(footprint) {
            if (footprint_) begin();
        }
        ~Scope() {
            if (footprint_) end();
        }
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        void begin();
        void end();

        Footprint* footprint_;
        std::vector<AddressRange> before_;
    };

    std::vector<AddressRange> ranges();

private:
    std::mutex mutex_;
    std::vector<AddressRange> ranges_;
};

// Null unless a tool has asked for it.
constinit inline Footprint* network_footprint = nullptr;

// Too late once the network is open.
inline void record_network_footprint() {
    if (!network_footprint) network_footprint = new Footprint;
}

}  // namespace tern::survey
