#include "io/lustre.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

namespace tern::lustre {
namespace {

constexpr char layout_attribute[] = "lustre.lov";
constexpr std::uint32_t plain_magic = 0x0BD10BD0, pooled_magic = 0x0BD30BD0, composite_magic = 0x0BD60BD0;
constexpr std::uint32_t round_robin_pattern = 1;
constexpr std::uint32_t extension_flag = 0x40, parity_flag = 0x80;  // of components that hold no data
constexpr std::uint16_t every_target = 0xffff, any_first_target = 0xffff;
constexpr Count smallest_unit = 64_KiB, largest_factor = 2000;

// lov_user_md_v1, with which lov_user_md_v3 also begins.
struct PlainLayout {
    std::uint32_t magic, pattern;
    std::uint64_t object[2];
    std::uint32_t unit;
    std::uint16_t factor, first_target;
};

// lov_comp_md_v1. Its components follow it.
struct CompositeLayout {
    std::uint32_t magic, size, generation;
    std::uint16_t flags, components;
    std::byte unused[16];
};

// lov_comp_md_entry_v1.
struct Component {
    std::uint32_t id, flags;
    std::uint64_t begin, end;
    std::uint32_t layout_offset, layout_size;
    std::byte unused[16];
};

static_assert(sizeof(PlainLayout) == 32 && sizeof(CompositeLayout) == 32 && sizeof(Component) == 48);

// All zeros if the attribute is too short.
template <class Record>
Record record_at(std::span<const std::byte> attribute, std::size_t offset) {
    Record record{};
    if (offset + sizeof record <= attribute.size()) std::memcpy(&record, &attribute[offset], sizeof record);
    return record;
}

// A component that has not been written to may still say "every target". Data on the metadata server has none.
Striping striping_in(const PlainLayout& layout) {
    if ((layout.magic != plain_magic && layout.magic != pooled_magic) || layout.unit == 0) return {};
    return {layout.unit, layout.factor <= largest_factor ? layout.factor : 0};
}

}  // namespace

bool try_to_set_striping(int descriptor, Striping wish) {
    const bool unit_fits = wish.unit % smallest_unit == 0 && wish.unit <= std::numeric_limits<std::uint32_t>::max();
    const Count factor = wish.factor == Striping::all_targets ? every_target : std::min(wish.factor, largest_factor);
    if (!unit_fits && factor == 0) return false;
    const PlainLayout layout{.magic = plain_magic,
                             .pattern = round_robin_pattern,
                             .unit = static_cast<std::uint32_t>(unit_fits ? wish.unit : 0),
                             .factor = static_cast<std::uint16_t>(factor),
                             .first_target = any_first_target};
    return fsetxattr(descriptor, layout_attribute, &layout, sizeof layout, 0) == 0;
}

Striping striping_of(int descriptor) {
    std::vector<std::byte> attribute(XATTR_SIZE_MAX);
    attribute.resize(std::max<Count>(fgetxattr(descriptor, layout_attribute, attribute.data(), attribute.size()), 0));
    const auto composite = record_at<CompositeLayout>(attribute, 0);
    if (composite.magic != composite_magic) return striping_in(record_at<PlainLayout>(attribute, 0));

    Striping last;
    std::uint64_t last_begin = 0;
    for (std::size_t index = 0; index < composite.components; ++index) {
        const auto component = record_at<Component>(attribute, sizeof composite + index * sizeof(Component));
        const Striping striping = striping_in(record_at<PlainLayout>(attribute, component.layout_offset));
        if (striping.unit == 0 || (component.flags & (extension_flag | parity_flag)) != 0) continue;
        if (last.unit != 0 && component.begin <= last_begin) continue;  // it belongs to another mirror
        last = striping;
        last_begin = component.begin;
    }
    return last;
}

}  // namespace tern::lustre
