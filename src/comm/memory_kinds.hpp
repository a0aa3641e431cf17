// The info keys on kinds of memory. Any call takes every kind that Tern knows, so they change nothing but the answers.
#pragma once

#include <memory>
#include <string>

#include "base/info.hpp"

namespace tern {

class Group;
class Session;

inline constexpr std::string_view memory_kinds_key = "mpi_memory_alloc_kinds";

// What the session has asked for, as far as it is supported and in its own words, and then whatever else is.
std::string supported_memory_kinds(const Session& session);

// Those of a communicator, window or file.
class MemoryKinds {
public:
    // Takes an assertion, unless it names a kind that is not supported. `info` may be null.
    void update(const Info* info);
    void report(Info& info, const Group& group) const;

private:
    std::unique_ptr<std::string> asserted_;
};

}  // namespace tern
