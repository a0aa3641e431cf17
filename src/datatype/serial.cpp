// The form is a list of 64-bit words:
//   type:  element, lower bound, extent, number of bodies, the bodies (inner ones first), the outermost loop
//   body:  block size or 0, number of entries, then an offset for each block or else the loops
//   loop:  offset, count, stride, then the size of a run or else the complement of a body's number
#include "datatype/serial.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/error.hpp"

namespace tern {
namespace {

class LayoutWriter {
public:
    std::vector<std::byte> write(const Loop& layout, Predefined element, Aint lower_bound, Aint extent) {
        words_ = {static_cast<Count>(element), lower_bound, extent, 0};
        write_body_of(layout);
        words_[3] = std::ssize(numbers_);
        write_loop(layout);
        const auto bytes = std::as_bytes(std::span(words_));
        return {bytes.begin(), bytes.end()};
    }

private:
    void write_body_of(const Loop& loop) {
        const Body* body = loop.body.get();
        if (!body || numbers_.contains(body)) return;
        for (const Loop& inner : body->loops) write_body_of(inner);
        words_.insert(words_.end(), {body->block_size, std::ssize(body->blocks) + std::ssize(body->loops)});
        words_.insert(words_.end(), body->blocks.begin(), body->blocks.end());
        for (const Loop& inner : body->loops) write_loop(inner);
        numbers_.emplace(body, std::ssize(numbers_));
    }

    void write_loop(const Loop& loop) {
        const Count content = loop.body ? ~numbers_[loop.body.get()] : loop.size;
        words_.insert(words_.end(), {loop.offset, loop.count, loop.stride, content});
    }

    std::vector<Count> words_;
    std::unordered_map<const Body*, Count> numbers_;
};

class LayoutReader {
public:
    explicit LayoutReader(std::span<const std::byte> input) : input_(input) {}

    Ref<Datatype> read() {
        const auto element = static_cast<Predefined>(read_between(0, static_cast<Count>(Predefined::last)));
        const Aint lower_bound = read_word();
        const Aint extent = read_word();
        for (Count bodies = read_amount(); bodies > 0; --bodies) read_body();
        Typemap typemap = read_loop().typemap.resized(lower_bound, extent);
        require(input_.empty());
        if (element != Predefined::null) declare_element(typemap, predefined(element));

        Ref<Datatype> type = make<Datatype>(std::move(typemap), Recipe{});
        type->commit();
        return type;
    }

private:
    struct Nested {
        Typemap typemap;
        int depth = 0;
    };

    // Besides a level for each constructor there are only levels that double the size, which 64 bits keep few.
    static constexpr int depth_limit = 2 * Datatype::nesting_limit;

    static void require(bool condition) {
        if (!condition) fail(ErrorClass::type, "a datatype from another process is malformed");
    }

    static void declare_element(Typemap& typemap, const Datatype& element) {
        require(element.size() > 0 && typemap.size % element.size() == 0);
        const Count count = typemap.size / element.size();
        typemap.element = element.element();
        typemap.basic_elements = count * element.typemap().basic_elements;
        typemap.external_size = count * element.typemap().external_size;
    }

    Count read_word() {
        Count word;
        require(input_.size() >= sizeof word);
        std::memcpy(&word, input_.data(), sizeof word);
        input_ = input_.subspan(sizeof word);
        return word;
    }

    Count read_between(Count lowest, Count highest) {
        const Count word = read_word();
        require(word >= lowest && word <= highest);
        return word;
    }

    Count read_amount() { return read_between(0, std::numeric_limits<Count>::max()); }

    Nested read_loop() {
        const Aint offset = read_word();
        const Count count = read_amount();
        const Aint stride = read_word();
        const Count content = read_between(-std::ssize(bodies_), std::numeric_limits<Count>::max());
        const Nested inner = content < 0 ? bodies_[~content] : Nested{Typemap::of_bytes(content)};
        return {inner.typemap.repeated(count, stride).shifted(offset), inner.depth};
    }

    void read_body() {
        const Typemap block = Typemap::of_bytes(read_amount());
        TypemapSequence sequence;
        int depth = 0;
        for (Count entries = read_amount(); entries > 0; --entries) {
            if (block.size > 0) {
                sequence.append(block, read_word());
                continue;
            }
            const Nested inner = read_loop();
            sequence.append(inner.typemap, 0);
            depth = std::max(depth, inner.depth + 1);
        }
        require(depth <= depth_limit);
        bodies_.push_back({sequence.finish(), depth});
    }

    std::span<const std::byte> input_;
    std::vector<Nested> bodies_;
};

}  // namespace

std::vector<std::byte> serialise(const Datatype& type) {
    return LayoutWriter().write(type.typemap().layout, type.element(), type.lower_bound(), type.extent());
}

std::vector<std::byte> serialise(const Loop& layout) { return LayoutWriter().write(layout, Predefined::byte, 0, 0); }

Ref<Datatype> deserialise(std::span<const std::byte> serialised) { return LayoutReader(serialised).read(); }

}  // namespace tern
