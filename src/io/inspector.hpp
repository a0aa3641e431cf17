// Where the layer of tools looks at the program's reads and writes.
#pragma once

#include "io/file.hpp"

namespace tern {

class FileInspector {
public:
    // No data has moved yet.
    virtual void accessing(const View& view, Direction direction, const Buffer& buffer) = 0;
    // The access goes on until the program has completed the request.
    virtual void requested(Request& request, Direction direction, const Buffer& buffer) = 0;
    // All data has moved, but the program may not count on that before the end.
    virtual void split_begun(const File& file, Direction direction, const Buffer& buffer) = 0;
    virtual void split_ending(const File& file) = 0;

protected:
    ~FileInspector() = default;
};

constinit inline FileInspector* file_inspector = nullptr;

}  // namespace tern
