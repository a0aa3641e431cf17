// Visits every state that a scene can reach.
#pragma once

#include "explorer/model.hpp"

namespace model {

struct Outcome {
    std::size_t states = 0;
    std::string fault;     // empty if there is none
    std::string schedule;  // that leads to it: a thread's number for its step, a letter for its buffered store
};

// Besides what the scene requires, it finds data races, and states from which the threads can never all end: deadlocks,
// lost wake-ups and endless retries.
Outcome explore(const Scene& scene, Bug bug);

}  // namespace model
