// Walks a type signature as runs of one basic type, through as many items as it is asked for.
// A pair type yields its value and its index. The datatype must outlive the cursor.
#pragma once

#include "datatype/datatype.hpp"

namespace tern {

class SignatureCursor {
public:
    // The type must have data.
    explicit SignatureCursor(const Datatype& type);

    Predefined element() const { return element_; }
    // How many more elements are known to have that type: at least one.
    Count available() const { return available_; }
    void advance(Count elements);

private:
    struct Frame {
        const Datatype* type;
        Count items;  // the current one and those after it
        std::size_t next_member;
    };

    void enter(const Datatype& type, Count items);
    void find_elements();

    std::vector<Frame> frames_;
    Predefined element_ = Predefined::null;
    Count available_ = 0;
};

}  // namespace tern
