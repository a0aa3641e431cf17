// The job's key-value store, through which ranks learn each other's network addresses.
//
// These calls follow join(), work under every launcher and in a job of one, and block with the core's lock held.
// A name is up to 32 letters, digits and underscores. Values are bytes of any length.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tern::launch {

// A rank publishes under each name at most once in its life. Others can look the value up after the next fence.
void publish(std::string_view name, std::string_view value);

// A barrier over the whole job. Our mpiexec lets it pass without the ranks that have exited and never joined.
void fence();

// A fence that also gives all ranks the same one of those that object, if any does. It takes at most four requests at
// any size; only under PMIx does it take a tree of look-ups. Nobody is heard if rank 0 has exited and never joined.
std::optional<int> find_objector(bool objects);

// A round trip to the launcher; nothing is kept in this process. Gives nothing if `rank` published no such value.
std::optional<std::string> lookup(int rank, std::string_view name);

}  // namespace tern::launch
