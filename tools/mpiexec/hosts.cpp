#include "mpiexec/hosts.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "launch/machine.hpp"
#include "launch/text.hpp"
#include "mpiexec/input.hpp"

namespace tern::mpiexec {
namespace {

using launch::split;
using launch::to_number;

constexpr std::size_t longest_host_name = 255;
constexpr std::size_t longest_number = 20;
// The work on each of a line's hosts grows with these.
constexpr long most_brackets = 8;
constexpr std::size_t most_attributes = 16;

void add_host(HostList& hosts, std::string name, int slots) {
    if (hosts.size() == most_hosts) fail(ErrorClass::arg, "a job may list at most {} hosts", most_hosts);
    hosts.push_back({checked_name(std::move(name)), slots});
}

// Adds each name that `pattern` stands for after `prefix`: "n[08-10,12]" stands for n08, n09, n10 and n12.
void expand(HostList& hosts, const std::string& prefix, std::string_view pattern, int slots) {
    const std::size_t open = pattern.find('[');
    const std::size_t close = pattern.find(']', open);
    if (close == pattern.npos || close == open + 1 || prefix.size() > longest_host_name)
        return add_host(hosts, prefix + std::string(pattern), slots);

    const std::string_view ranges = pattern.substr(open + 1, close - open - 1);
    for (std::size_t start = 0, end = 0; start <= ranges.size(); start = end + 1) {
        end = std::min(ranges.find(',', start), ranges.size());
        const std::string_view range = ranges.substr(start, end - start);
        const std::string_view first = range.substr(0, range.find('-'));
        const std::optional<int> low = to_number(first);
        const std::optional<int> high = to_number(range.substr(range.find('-') + 1));
        if (!low || !high || *low > *high || range.size() > 2 * longest_number + 1)
            fail(ErrorClass::arg, "{:?} is not a range of numbers", range.substr(0, 80));
        for (long number = *low; number <= *high; ++number)
            expand(hosts, fmt::format("{}{}{:0{}}", prefix, pattern.substr(0, open), number, first.size()),
                   pattern.substr(close + 1), slots);
    }
}

// "PATTERN" or "PATTERN:SLOTS". A name with more colons is an IPv6 address.
void add_entry(HostList& hosts, std::string_view entry) {
    if (std::count(entry.begin(), entry.end(), '[') > most_brackets)
        fail(ErrorClass::arg, "{:?} has more than {} brackets", entry.substr(0, 80), most_brackets);
    const bool has_slots = std::count(entry.begin(), entry.end(), ':') == 1;
    const std::size_t colon = has_slots ? entry.find(':') : entry.npos;
    expand(hosts, "", entry.substr(0, colon), has_slots ? slot_count(entry.substr(colon + 1)) : 0);
}

void add_list(HostList& hosts, std::string_view list) {
    bool in_brackets = false;
    std::size_t start = 0;
    for (std::size_t end = 0; end <= list.size(); ++end) {
        const char letter = end < list.size() ? list[end] : '\0';
        if (letter == '[' || letter == ']') in_brackets = letter == '[';
        if (end < list.size() && (in_brackets || (letter != ',' && letter != ' '))) continue;
        if (end > start) add_entry(hosts, list.substr(start, end - start));
        start = end + 1;
    }
}

// Blanks around '=', ':' and ',' mean nothing.
std::vector<std::string> words_of(std::string_view line) {
    constexpr std::string_view joining = "=:,";
    std::vector<std::string> words;
    for (const std::string_view word : split(line, " \t")) {
        if (words.empty() ||
            (joining.find(word[0]) == joining.npos && joining.find(words.back().back()) == joining.npos))
            words.emplace_back();
        words.back() += word;
    }
    return words;
}

void add_line(HostList& hosts, std::string_view line) {
    const std::vector<std::string> words = words_of(line.substr(0, line.find('#')));
    if (words.empty()) return;
    if (words.size() > 1 + most_attributes)
        fail(ErrorClass::arg, "a host may have at most {} attributes", most_attributes);
    const std::size_t first = hosts.size();
    add_list(hosts, words[0]);
    if (words.size() >= 3 && words[2].find('@') != words[2].npos && words[1].find('=') == words[1].npos) {
        for (HostEntry& host : std::span(hosts).subspan(first)) host.slots = slot_count(words[1]);
        return;  // Grid Engine's "HOST SLOTS QUEUE@HOST BINDING"
    }

    for (const std::string_view word : std::span(words).subspan(1)) {
        const std::string_view value = word.substr(word.find('=') + 1, longest_host_name + 1);
        const auto is = [&](std::string_view attribute) {
            return word.size() > attribute.size() && strncasecmp(word.data(), attribute.data(), attribute.size()) == 0;
        };
        for (HostEntry& host : std::span(hosts).subspan(first)) {
            if (is("slots=") || is("cpu=") || is("count="))
                host.slots = slot_count(value);
            else if (is("max_slots=") || is("max-slots="))
                host.slots = host.slots > 0 ? host.slots : slot_count(value);
            else if (is("user=") || is("username="))
                host.name = checked_name(fmt::format("{}@{}", value, host.name));
            else if (is("ifhn=") || is("binding="))
                host.has_ignored_attribute = true;
            else
                fail(ErrorClass::arg, "cannot read {:?}; write a host as \"name\", \"name:4\" or \"name slots=4\"",
                     word.substr(0, 80));
        }
    }
}

// Letter case does not tell hosts apart. Schedulers and ssh_config may heed it, so the first spelling stays.
HostList with_one_spelling(HostList hosts) {
    if (std::ranges::all_of(hosts, [](const HostEntry& host) { return host.name == in_lower_case(host.name); }))
        return hosts;
    std::map<std::string, std::string> spellings;
    for (HostEntry& host : hosts) {
        const std::size_t start = host.name.rfind('@') + 1;
        const std::string machine = host.name.substr(start);
        host.name = host.name.substr(0, start) + spellings.try_emplace(in_lower_case(machine), machine).first->second;
    }
    return hosts;
}

std::vector<std::string> own_names() {
    const std::string name = launch::host_name();
    std::vector<std::string> names{"localhost", name, name.substr(0, name.find('.')),
                                   std::string(launch::variable("SLURMD_NODENAME"))};
    ifaddrs* first = nullptr;
    getifaddrs(&first);
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
    for (const ifaddrs* interface = first; interface; interface = interface->ifa_next) {
        char address[NI_MAXHOST];
        if (interface->ifa_addr && getnameinfo(interface->ifa_addr, sizeof(sockaddr_in6), address, sizeof address,
                                               nullptr, 0, NI_NUMERICHOST) == 0)
            names.emplace_back(address);
    }
    return names;
}

}  // namespace

int slot_count(std::string_view text) {
    const int slots = text.size() <= longest_number ? to_number(text).value_or(0) : 0;
    if (slots < 1 || slots > most_ranks) fail(ErrorClass::arg, "{:?} is not a number of slots", text.substr(0, 80));
    return slots;
}

// A name becomes an argument of ssh or srun, so it must not look like an option.
std::string checked_name(std::string name) {
    const auto allowed = [](unsigned char letter) {
        return std::isalnum(letter) || std::string_view("._-@:%").find(letter) != std::string_view::npos;
    };
    if (name.empty() || name.size() > longest_host_name || name[0] == '-' ||
        !std::all_of(name.begin(), name.end(), allowed))
        fail(ErrorClass::arg, "{:?} is not a host name", name.substr(0, 80));
    return name;
}

HostList parse_host_list(std::string_view text) {
    HostList hosts;
    add_list(hosts, text);
    if (hosts.empty()) fail(ErrorClass::arg, "the list of hosts is empty");
    return with_one_spelling(std::move(hosts));
}

HostList read_host_file(const std::string& path) {
    HostList hosts;
    long number = 0;
    for (const std::string& line : read_lines(path))
        naming(fmt::format("{}, line {}", path, ++number), [&] { add_line(hosts, line); });
    if (hosts.empty()) fail(ErrorClass::arg, "{} names no host", path);
    return with_one_spelling(std::move(hosts));
}

HostList slurm_allocation() {
    const std::string_view nodes = launch::variable("SLURM_JOB_NODELIST");
    if (nodes.empty()) return {};
    HostList hosts = naming("SLURM_JOB_NODELIST", [&] { return parse_host_list(nodes); });
    naming("SLURM_TASKS_PER_NODE", [&] {
        auto host = hosts.begin();
        for (const std::string_view run : split(launch::variable("SLURM_TASKS_PER_NODE"), ",")) {  // "4(x2),3"
            const std::vector<std::string_view> numbers = split(run, "(x)");
            for (int count = numbers.size() > 1 ? slot_count(numbers[1]) : 1; count > 0 && host != hosts.end(); --count)
                host++->slots = slot_count(numbers.empty() ? run : numbers[0]);
        }
    });
    return hosts;
}

std::string in_lower_case(std::string name) {
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return name;
}

bool is_this_host(const std::string& name) {
    static const std::vector<std::string> names = own_names();
    return std::any_of(names.begin(), names.end(),
                       [&](const std::string& own) { return strcasecmp(own.c_str(), name.c_str()) == 0; });
}

}  // namespace tern::mpiexec
