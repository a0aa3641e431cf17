// How processes of different jobs learn to reach each other. They talk over the network, even on one machine.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/types.hpp"

namespace tern {

// What another job must know of a process, in a fixed size.
class Contact {
public:
    Contact() = default;
    explicit Contact(std::string_view bytes);

    // Opens the network.
    static Contact own();

    std::string_view bytes() const;

    // Tells the transport, and returns whose contact it is.
    ProcessId introduce() const;

private:
    std::uint8_t length_ = 0;
    char bytes_[127]{};
};

}  // namespace tern
