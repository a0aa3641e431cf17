#include "tool/check/signatures.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/signature.hpp"

namespace tern::tool {
namespace {

constexpr std::uint32_t digest_present = 1U << 30;
constexpr std::uint32_t digest_of_mixture = 1U << 29;
constexpr std::uint32_t digest_value = digest_of_mixture - 1;

// Null for a mixture.
Predefined element_in(std::uint32_t digest) {
    const std::uint32_t value = digest & digest_value;
    return digest & digest_of_mixture || value > static_cast<Slot>(Predefined::last) ? Predefined::null
                                                                                     : Predefined{value};
}

bool stored_alike(Predefined first, Predefined second) {
    if (first == Predefined::byte || second == Predefined::byte) return true;
    if (first == Predefined::null || second == Predefined::null) return false;
    return facts_of(first).number == facts_of(second).number && facts_of(first).size == facts_of(second).size;
}

}  // namespace

std::uint32_t signature_digest(const Buffer& buffer, Count bytes) {
    if (bytes == 0) return 0;
    const Predefined only = buffer.type->element();
    if (only != Predefined::null && facts_of(only).group != TypeGroup::pair)
        return digest_present | static_cast<Slot>(only);

    // Each change of type is hashed with its position, so the way in which the cursor cuts runs does not matter.
    SignatureCursor cursor(*buffer.type);
    Predefined current = cursor.element();
    std::uint64_t hash = static_cast<Slot>(current);
    bool mixed = false;
    for (Count position = 0; position < bytes;) {
        if (std::exchange(current, cursor.element()) != cursor.element()) {
            hash = (hash ^ hash >> 29 ^ static_cast<std::uint64_t>(position) << 8 ^ static_cast<Slot>(current)) *
                   0x9e3779b97f4a7c15;
            mixed = true;
        }
        const Count size = facts_of(current).size;
        const Count elements = std::min(cursor.available(), (bytes - position + size - 1) / size);
        position += elements * size;
        cursor.advance(elements);
    }
    return digest_present | (mixed ? digest_of_mixture | (hash >> 32 & digest_value) : hash);
}

std::optional<SignatureMismatch> compare_signatures(std::uint32_t note, Count bytes, const Buffer& receiver) {
    if (!(note & digest_present) || bytes > receiver.bytes()) return {};
    const std::uint32_t sent = note & (2 * digest_present - 1), received = signature_digest(receiver, bytes);
    const Predefined from = element_in(sent), to = element_in(received);
    if (sent == received || from == Predefined::packed || to == Predefined::packed) return {};
    const std::string_view sent_as = from != Predefined::null ? facts_of(from).name : "a mixture of types";
    const std::string_view received_as = to != Predefined::null     ? facts_of(to).name
                                         : from != Predefined::null ? "a mixture of types"
                                                                    : "another mixture";
    return SignatureMismatch{stored_alike(from, to) ? Severity::note : Severity::error, sent_as, received_as};
}

}  // namespace tern::tool
