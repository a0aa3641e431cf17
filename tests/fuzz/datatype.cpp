// Datatypes from another process. One that is accepted must keep within the bounds that it states, as windows rely on.
#include "datatype/buffer.hpp"
#include "datatype/cursor.hpp"
#include "datatype/serial.hpp"
#include "target.hpp"

namespace tern::fuzz {
namespace {

void parse_datatype(std::string_view input) {
    constexpr Count small = 4096;
    const Ref<Datatype> type = deserialise(bytes_of(input));
    const Ref<Datatype> again = deserialise(serialise(*type));
    require(again->size() == type->size() && again->true_lower_bound() == type->true_lower_bound() &&
                again->true_extent() == type->true_extent() && again->extent() == type->extent(),
            "a datatype changes on its way");
    const Count count = type->usable_for(2) ? 2 : 1;
    if (type->size() == 0 || !type->usable_for(count)) return;

    const Run footprint = type->footprint(count);
    const Count bytes = count * type->size();
    for (const Count position : {Count{0}, bytes / 3, bytes - 1}) {
        const Run run = Cursor(*type, position).next(1);
        require(run.offset >= footprint.offset && run.offset - footprint.offset < footprint.size,
                "a byte lies outside the bounds");
    }
    if (footprint.size > small || bytes > small || footprint.offset < -small || footprint.offset > small) return;
    std::vector<std::byte> memory(footprint.size), packed(bytes);
    const Buffer buffer = Buffer::of(displace(memory.data(), -footprint.offset), count, *type);
    buffer.pack(0, packed);
    buffer.unpack(bytes / 3, std::span(packed).subspan(bytes / 3));
}

Inputs datatypes() {
    const Typemap number = Typemap::of_basic(Predefined::int_), column = number.repeated(20, 12);
    TypemapSequence blocks, members;
    for (int block = 0; block < 20; ++block) blocks.append(number, 8 * block * block);
    const Typemap list = blocks.finish();
    members.append(column, 16);
    members.append(list.repeated(2, -40), 300);
    members.append(Typemap::of_basic(Predefined::byte), -3);
    Inputs inputs;
    for (const Typemap& typemap : {number, column, list, members.finish().resized(-8, 1000).repeated(3)})
        inputs.push_back(text_of(serialise(*make<Datatype>(typemap, Recipe{}))));
    return inputs;
}

}  // namespace

constexpr Target datatype{"datatype", parse_datatype, datatypes};

}  // namespace tern::fuzz
