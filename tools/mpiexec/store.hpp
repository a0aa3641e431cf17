// An agent's part of the job's key-value store.
//
// It has the values of all ranks at or below the agent, and those from elsewhere that they have asked for. So a look-up
// rises only to the first agent that has seen the value, and an agent asks its superior for a key only once. A job's
// values never change, but one that is missing may be there after the next fence. Service names change at any time,
// and only the head keeps them.
#pragma once

#include <map>
#include <unordered_map>

#include "mpiexec/message.hpp"

namespace tern::mpiexec {

class Store {
public:
    void put(const Message& put);
    // Answers at once, or else when a value is delivered. Says whether the superior must be asked for that.
    bool get(const std::string& key, const Recipient& reply);
    void deliver(const Message& value);
    void forget_missing();

private:
    std::unordered_map<std::string, std::string> values_;  // empty for those that are missing
    std::multimap<std::string, Recipient> asking_;         // by key, oldest first
};

}  // namespace tern::mpiexec
