// What an origin tells a target at the end of an epoch of active-target synchronisation, and what the target finds in
// the reports of all its origins.
#pragma once

#include "tool/check/findings.hpp"
#include "tool/check/touches.hpp"

namespace tern::tool {

struct EpochReport {
    struct Site {
        std::string procedure;
        survey::CodePlace place;

        std::string description() const;
        void serialise(auto& archive) { archive(procedure, place); }
    };

    int origin = 0;
    Assertions assertions{};  // of MPI_Win_start
    std::vector<Site> sites;
    std::vector<Touch> touches;

    // A touch that changes the target's memory, or null.
    const Touch* find_update() const;
    std::string describe(const Touch& touch) const;

    void send(int target, const Window& window) const;
    static EpochReport receive(int origin, const Window& window);

    void serialise(auto& archive) { archive(origin, assertions, sites, touches); }
};

// Between different origins.
void report_conflicts(std::span<const EpochReport> reports, const Window& window);

// "bytes 4 to 7 of rank 1's part of ..."
std::string describe_overlap(const Touch& one, const Touch& other, int target, const Window& window);

}  // namespace tern::tool
