// A buffer on a GPU reaches a file as converted data does: piece by piece, through the host's memory.
#pragma once

#include "io/representation.hpp"

namespace tern {

std::unique_ptr<Converter> make_device_converter(const Buffer& buffer, const Representation& representation);

}  // namespace tern
