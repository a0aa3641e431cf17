#include "mpiexec/processor_list.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "launch/text.hpp"

namespace tern::mpiexec {
namespace {

struct ListItem {
    std::optional<int> socket;
    int first = 0;
    std::optional<int> last;  // none for "*"
};

std::vector<ListItem> parse_processor_list(std::string_view list) {
    const auto refuse = [&] {
        fail(ErrorClass::arg, "{:?} is not a list of processors such as 0-3,8", list.substr(0, 80));
    };
    const auto number = [&](std::string_view text) {
        const int value = launch::to_number(text).value_or(-1);
        if (value < 0) refuse();
        return value;
    };
    std::vector<ListItem> items;
    std::optional<int> socket;
    for (std::string_view text : launch::split(list, ",;")) {
        if (const std::size_t colon = text.find(':'); colon != text.npos) {
            socket = number(text.substr(0, colon));
            text.remove_prefix(colon + 1);
        }
        ListItem& item = items.emplace_back(ListItem{socket});
        if (text == "*") continue;
        item.first = number(text.substr(0, text.find('-')));
        item.last = number(text.substr(text.find('-') + 1));
        if (*item.last < item.first) refuse();
    }
    if (items.empty()) refuse();
    return items;
}

Processors nth_unit(const std::vector<Processors>& units, long number, Unit unit) {
    if (number >= std::ssize(units))
        fail(ErrorClass::arg, "there is no {} {}; those allowed count from 0 to {}", name_of(unit), number,
             units.size() - 1);
    return units[number];
}

Processors with_id(Processors allowed, long id) {
    const auto found = std::ranges::find(allowed, id, &Processor::id);
    if (found == allowed.end()) fail(ErrorClass::arg, "processor {} is not among those allowed", id);
    return {found, 1};
}

}  // namespace

void check_processor_list(std::string_view list) { parse_processor_list(list); }

std::vector<Processor> select_processors(Processors allowed, std::string_view list, Unit unit) {
    std::set<int> ids;
    const auto add = [&](Processors processors) {
        for (const Processor& processor : processors) ids.insert(processor.id);
    };
    for (const ListItem& item : parse_processor_list(list)) {
        const Processors within =
            item.socket ? nth_unit(units_in(allowed, Unit::package), *item.socket, Unit::package) : allowed;
        const std::vector<Processors> units = units_in(within, unit);
        if (!item.last) add(within);
        for (long number = item.first; number <= item.last.value_or(-1); ++number)
            add(unit == Unit::unsaid ? with_id(within, number) : nth_unit(units, number, unit));
    }
    std::vector<Processor> selected(allowed.begin(), allowed.end());
    std::erase_if(selected, [&](const Processor& processor) { return !ids.contains(processor.id); });
    return selected;
}

std::string format_list(std::vector<int> numbers) {
    std::ranges::sort(numbers);
    std::string text;
    for (std::size_t first = 0, end = 1; end <= numbers.size(); ++end) {
        if (end < numbers.size() && numbers[end] <= numbers[end - 1] + 1) continue;
        text += fmt::format("{}{}", first == 0 ? "" : ",", numbers[first]);
        if (numbers[end - 1] != numbers[first]) text += fmt::format("-{}", numbers[end - 1]);
        first = end;
    }
    return text;
}

}  // namespace tern::mpiexec
