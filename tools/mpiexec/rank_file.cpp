#include "mpiexec/rank_file.hpp"

#include <map>

#include "launch/text.hpp"
#include "mpiexec/input.hpp"
#include "mpiexec/processor_list.hpp"

namespace tern::mpiexec {
namespace {

std::optional<std::size_t> relative_host(std::string_view name) {
    return name.starts_with("+n") || name.starts_with("+N") ? launch::to_number<std::size_t>(name.substr(2))
                                                            : std::nullopt;
}

struct RankLine {
    std::string host;
    std::string processors;
};

void add_rank_line(std::map<int, RankLine>& ranks, std::string_view line) {
    const std::vector<std::string_view> words = launch::split(line.substr(0, line.find('#')), " \t=");
    if (words.empty()) return;
    const int rank = words.size() >= 5 ? launch::to_number(words[1]).value_or(-1) : -1;
    if (rank < 0 || !equal_but_for_case(words[0], "rank") ||
        !(equal_but_for_case(words[3], "slot") || equal_but_for_case(words[3], "slots")))
        fail(ErrorClass::arg, "cannot read {:?}; write \"rank 0=host slot=0-3\"", line.substr(0, 80));

    RankLine entry{std::string(words[2]), std::string(words[4])};
    for (std::size_t at = 5; at < words.size(); ++at) {
        const auto joins = [](char letter) { return std::string_view(",;:-").find(letter) != std::string_view::npos; };
        if (!joins(entry.processors.back()) && !joins(words[at][0])) entry.processors += ' ';
        entry.processors += words[at];
    }
    check_processor_list(entry.processors);
    if (!relative_host(entry.host) && parse_host_list(entry.host)[0].name != entry.host)
        fail(ErrorClass::arg, "{:?} is not the name of one host", entry.host);
    if (!ranks.emplace(rank, entry).second) fail(ErrorClass::arg, "rank {} is placed twice", rank);
}

}  // namespace

const std::string& RankFile::host_of(long rank, const HostList& job_hosts) const {
    if (rank >= std::ssize(hosts)) fail(ErrorClass::arg, "{} has no line for rank {}", path, rank);
    const std::optional<std::size_t> index = relative_host(hosts[rank]);
    if (index && *index >= job_hosts.size())
        fail(ErrorClass::arg, "{} puts rank {} on {}, but the job's last host is +n{}", path, rank, hosts[rank],
             job_hosts.size() - 1);
    return index ? job_hosts[*index].name : hosts[rank];
}

RankFile read_rank_file(const std::string& path) {
    std::map<int, RankLine> ranks;
    const Words lines = read_lines(path);
    for (std::size_t at = 0; at < lines.size(); ++at)
        naming(fmt::format("{}, line {}", path, at + 1), [&] { add_rank_line(ranks, lines[at]); });

    RankFile file{path};
    for (const auto& [rank, entry] : ranks) {
        if (rank != std::ssize(file.hosts)) break;
        file.hosts.push_back(entry.host);
        file.processors.push_back(entry.processors);
    }
    if (ranks.empty() || file.hosts.size() < ranks.size())
        fail(ErrorClass::arg, "{} has no line for rank {}", path, file.hosts.size());
    return file;
}

}  // namespace tern::mpiexec
