// What communicators, windows, files and sessions share: they take errors, and messages call them by name.
#pragma once

#include <string>

#include "base/object.hpp"

namespace tern {

class ErrorTarget : public Object {
public:
    std::string name;
};

}  // namespace tern
