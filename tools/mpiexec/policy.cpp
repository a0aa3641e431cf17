#include "mpiexec/policy.hpp"

#include <algorithm>
#include <cctype>

#include "launch/text.hpp"
#include "mpiexec/input.hpp"
#include "mpiexec/processor_list.hpp"

namespace tern::mpiexec {
namespace {

Unit to_unit(std::string_view flag, std::string_view word) {
    using enum Unit;
    return choose<Unit>(flag, word,
                        {{"hwthread", hardware_thread},
                         {"core", core},
                         {"l1cache", l1_cache},
                         {"l2cache", l2_cache},
                         {"l3cache", l3_cache},
                         {"numa", numa_node},
                         {"socket", package},
                         {"package", package},
                         {"node", machine},
                         {"board", machine},
                         {"machine", machine},
                         {"slot", machine},
                         {"none", machine}});
}

// The words of a value, of which the first are its head and the others qualify that.
class Terms {
public:
    Terms(std::string_view flag, std::string_view text) : flag_(flag) {
        // A comma separates too, but within a list of numbers.
        for (std::size_t start = 0, end = 0; end <= text.size(); ++end) {
            const bool in_list = end + 1 < text.size() && std::isdigit(static_cast<unsigned char>(text[end + 1]));
            if (end < text.size() && text[end] != ':' && (text[end] != ',' || in_list)) continue;
            if (end > start) words_.push_back(text.substr(start, end - start));
            start = end + 1;
        }
    }

    std::string_view next() {
        if (words_.empty()) return {};
        const std::string_view word = words_.front();
        words_.erase(words_.begin());
        return word;
    }

    // These remove what they find.
    bool has(std::string_view name) {
        return std::erase_if(words_, [&](std::string_view word) { return equal_but_for_case(word, name); }) > 0;
    }
    std::optional<std::string_view> value_of(std::string_view name) {
        std::optional<std::string_view> value;
        std::erase_if(words_, [&](std::string_view word) {
            const bool fits = word.find('=') == name.size() && equal_but_for_case(word.substr(0, name.size()), name);
            if (fits) value = word.substr(name.size() + 1);
            return fits;
        });
        return value;
    }
    int count_or(int otherwise) {
        return !words_.empty() && launch::to_number(words_[0]) ? to_count(flag_, next()) : otherwise;
    }

    bool empty() const { return words_.empty(); }
    void warn_of_rest(Options& options) const {
        for (const std::string_view word : words_) options.ignored.push_back(fmt::format("{:?} in {}", word, flag_));
    }

private:
    std::string_view flag_;
    std::vector<std::string_view> words_;
};

// Hydra's "0+2,4-7": processors 0 and 2 for one rank, and 4 to 7 for the next.
void read_user_lists(Binding& binding, std::string_view flag, std::string_view text) {
    binding.listing = Binding::Listing::in_turn;
    binding.lists.clear();
    naming(flag, [&] {
        for (const std::string_view item : launch::split(text, ",")) {
            std::string& list = binding.lists.emplace_back(item);
            std::ranges::replace(list, '+', ',');
            check_processor_list(list);
        }
        if (binding.lists.empty()) check_processor_list(text);
    });
}

}  // namespace

// "UNIT[:N][:QUALIFIER]...", "rr", "user:LISTS" or "cpu-list[:ordered]"
void read_bind_to(Options& options, std::string_view flag, std::string_view text) {
    Binding& binding = options.binding;
    if (equal_but_for_case(text.substr(0, 5), "user:")) return read_user_lists(binding, flag, text.substr(5));
    Terms terms(flag, text);
    binding.listing = terms.has("rr") ? Binding::Listing::by_id : Binding::Listing::none;
    if (terms.has("cpu-list"))
        binding.bind_to = terms.has("ordered") ? binding.grain : Unit::machine;
    else if (binding.listing == Binding::Listing::none)
        binding.bind_to = to_unit(flag, terms.next());
    binding.bound_units = terms.count_or(0);
    if (terms.has("overload-allowed")) binding.may_overload = true;
    if (terms.has("report")) binding.report = true;
    terms.has("if-supported");
    terms.warn_of_rest(options);
}

// "[ppr:N:]UNIT[:N][:QUALIFIER]...", "pe-list=LIST[:ordered]" or "rankfile:file=PATH"
void read_map_by(Options& options, std::string_view flag, std::string_view text) {
    Binding& binding = options.binding;
    Terms terms(flag, text);
    if (terms.has("hwtcpus")) binding.grain = Unit::hardware_thread;
    if (terms.has("corecpus")) binding.grain = Unit::core;
    if (terms.has("oversubscribe")) binding.may_overload = true;
    if (const auto cores = terms.value_of("PE")) binding.cores_per_rank = to_count(flag, *cores);
    if (const auto list = terms.value_of("pe-list")) read_cpu_set(options, flag, *list);
    if (terms.has("ordered")) binding.bind_to = binding.grain;
    if (terms.has("rankfile")) {
        const auto path = terms.value_of("file");
        if (!path) fail(ErrorClass::arg, "{} rankfile needs :file=PATH", flag);
        options.rank_file = read_rank_file(std::string(*path));
    }
    const bool spans = terms.has("span");

    if (!terms.empty() && !text.starts_with(':')) {
        const int counted = terms.has("ppr") ? to_count(flag, terms.next()) : 0;
        const std::string_view unit = terms.next();
        binding.map_by = to_unit(flag, unit);
        binding.mapped_units = terms.count_or(1);
        binding.ranks_per_unit = binding.map_by == Unit::machine ? 0 : counted;
        if (counted > 0 && binding.map_by == Unit::machine) options.ranks_per_host = counted;
        options.spread = counted > 0                        ? Turns::none
                         : equal_but_for_case(unit, "node") ? Turns::each_rank
                         : spans                            ? Turns::each_round_of_units
                                                            : Turns::none;
    }
    terms.warn_of_rest(options);
}

// "slot", "node", "fill", "span" or "UNIT[:fill|:span]"
void read_rank_by(Options& options, std::string_view flag, std::string_view text) {
    Terms terms(flag, text);
    const bool fills = terms.has("fill");
    const bool spans = terms.has("span");
    options.numbering = terms.has("node") ? Turns::each_rank : spans ? Turns::each_round_of_units : Turns::none;
    const bool names_unit = !terms.empty() || (!fills && options.numbering == Turns::none);
    const Unit unit = names_unit ? to_unit(flag, terms.next()) : Unit::machine;
    options.binding.rank_by = fills ? Unit::core : unit == Unit::machine ? Unit::unsaid : unit;
    terms.warn_of_rest(options);
}

void read_cpu_set(Options& options, std::string_view flag, std::string_view text) {
    naming(flag, [&] { check_processor_list(text); });
    options.binding.cpu_set = text;
}

}  // namespace tern::mpiexec
