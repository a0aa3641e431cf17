#include "comm/hints.hpp"

#include <array>

namespace tern {
namespace {

constexpr std::array assertion_keys{"mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
                                    "mpi_assert_allow_overtaking", "mpi_assert_strict_persistent_collective_ordering"};

}  // namespace

void Hints::update(const Info* info) {
    if (!info) return;
    memory_kinds_.update(info);
    for (std::size_t bit = 0; bit < assertion_keys.size(); ++bit)
        if (const auto flag = info->get_flag(assertion_keys[bit]))
            asserted_ = (asserted_ & ~(1U << bit)) | unsigned{*flag} << bit;
}

Ref<Info> Hints::describe(const Group& group) const {
    Ref<Info> info = make<Info>();
    for (std::size_t bit = 0; bit < assertion_keys.size(); ++bit)
        info->set(assertion_keys[bit], asserted_ >> bit & 1 ? "true" : "false");
    memory_kinds_.report(*info, group);
    return info;
}

}  // namespace tern
