#include "tool/interface/categories.hpp"

#include "base/settings.hpp"
#include "tool/interface/events.hpp"
#include "tool/interface/performance.hpp"

namespace tern::tool {

CategoryMembers members_of_category(int index) {
    entry_in(categories, index);
    const auto category = static_cast<Category>(index);
    const auto indices = [](const auto& table, const auto& belongs) {
        std::vector<int> found;
        for (int each = 0; each < count_in(table); ++each)
            if (belongs(each)) found.push_back(each);
        return found;
    };
    return {
        indices(all_settings(), [&](int) { return category == Category::settings; }),
        indices(performance_variables(), [&](int each) { return performance_variables()[each].category == category; }),
        indices(event_types, [&](int) { return category == Category::messages; }),
        indices(categories, [&](int each) { return category == Category::tern && each != index; })};
}

}  // namespace tern::tool
