// What mpiexec reads: words, files, and messages from its agents and ranks. Nothing here starts a process.
#include <elf.h>
#include <sys/mman.h>

#include <algorithm>

#include "launch/archive.hpp"
#include "launch/spawn.hpp"
#include "launch/text.hpp"
#include "mpiexec/elf_file.hpp"
#include "mpiexec/message.hpp"
#include "mpiexec/planner.hpp"
#include "survey/rank_state.hpp"
#include "target.hpp"

namespace tern::fuzz {
namespace {

using namespace mpiexec;

// Gives its path. It lasts until the next call.
std::string file_with(std::string_view content) {
    static const Descriptor file(memfd_create("input", MFD_CLOEXEC));
    require(ftruncate(file.get(), 0) == 0 && pwrite(file.get(), content.data(), content.size(), 0) >= 0,
            "cannot write the input");
    return fmt::format("/proc/self/fd/{}", file.get());
}

// A million hosts would take the time of a million other inputs. The launcher's tests try such lists.
bool may_name_many_hosts(std::string_view input) {
    std::size_t digits = 0;  // of the ranges' ends, beyond the first of each
    for (std::size_t at = input.find('['); (at = input.find('-', at)) != input.npos;) {
        const std::size_t end = std::min(input.find_first_not_of("0123456789", ++at), input.size());
        digits += end - std::min(end, at + 1);
    }
    return digits > 2;
}

void check_hosts(const HostList& hosts) {
    for (const HostEntry& host : hosts)
        require(!host.name.empty() && host.name[0] != '-' && host.name.find_first_of(" \t\n;$`'\"") == host.name.npos &&
                    host.slots >= 0 && host.slots <= most_ranks,
                "a host that ssh could misread");
}

void check_placement(const launch::Placement& placement) {
    for (const int rank : {0, placement.rank_count() / 2, placement.rank_count() - 1})
        require(placement.rank_at(placement.seat_of(rank)) == rank, "a rank is not in its own seat");
}

// The first line holds the words. The rest is a file, which the word FILE names; no other file can be named.
void parse_command_line(std::string_view input) {
    const std::size_t end = std::min(input.find('\n'), input.size());
    const std::string file = file_with(input.substr(end));
    if (input.find_first_of(std::string_view("/\0", 2)) != input.npos || may_name_many_hosts(input)) return;
    Words words;
    for (const std::string_view word : launch::split(input.substr(0, end), " "))
        words.emplace_back(word == "FILE" ? file : word);

    const Options options = parse_options(words);
    if (!options.answer.empty()) return;
    long ranks = 0;
    for (const Section& section : options.sections) {
        check_hosts(section.hosts);
        ranks += section.program.ranks;
        for (const HostEntry& host : section.hosts) ranks += std::max({host.slots, options.ranks_per_host, 1});
    }
    constexpr long slow_to_plan = 20'000;
    if ((ranks + options.ranks_per_host + 1) * (options.binding.ranks_per_unit + 1L) > slow_to_plan) return;
    const Plan plan = make_plan(options);
    check_placement(launch::Placement::parse(plan.mapping, plan.size).value());
    require(plan.app_number_of(plan.size - 1) + 1 == std::ssize(plan.programs), "the last rank has no program");
}

Inputs command_lines() {
    return {"-n 2 -wdir=here -env A b -genv C=d -x E one two : --np 3 -path p -- three",
            "-host a:2,n[08-10,12]x[1-2],me@b --map-by ppr:2:node:PE=2 --bind-to core:2 --launcher fork one",
            "-H a:3,b --map-by node -l --timeout 1.5 --mca a b --fan-out 2 --launcher-exec ssh -usize 9 one",
            "--map-by ppr:1:socket:PE=1,hwtcpus --rank-by core:span --cpu-set 0 -bind-to user:0+1,2-3 --stdin 0 one",
            "-H a,b --rankfile FILE one\nrank 0=+n1 slot=1:0-2;0:*\r\nrank 1 = c slot=3, 5 # last\n",
            "--mca btl self,tcp -genv I_MPI_PIN_PROCESSOR_LIST 0,2-3 --output-filename d:nocopy one",
            "-f FILE -ppn 2 one : -host c two\na:2\nb slots=3\n",
            "--app FILE\n# programs\n-n 2 one 'a b' \"c \\\" $\" \\\n d\\ e\n-n 1 two\n",
            "--help"};
}

void parse_host_file(std::string_view input) {
    if (!may_name_many_hosts(input)) check_hosts(read_host_file(file_with(input)));
}

Inputs host_files() {
    return {"a:2 ifhn=a-ib\nb:1 binding=rr\nc user=me\n", "a slots = 2 max_slots=8 # big\r\nb, c cpu=1\r\nfe80::1%lo\n",
            "\xEF\xBB\xBFn[01-03,7]r[1-2]:2, m count=4\n"};
}

void parse_elf_file(std::string_view input) { dependencies_of(file_with(input)); }

Inputs elf_files() {
    struct File {
        Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                          .e_phoff = offsetof(File, segments),
                          .e_phnum = 2};
        Elf64_Phdr segments[2]{{.p_type = PT_LOAD, .p_filesz = sizeof(File)},
                               {.p_type = PT_DYNAMIC, .p_offset = offsetof(File, entries), .p_filesz = sizeof entries}};
        Elf64_Dyn entries[3]{{DT_STRTAB, {offsetof(File, strings)}}, {DT_NEEDED, {0}}, {DT_RUNPATH, {3}}};
        char strings[16] = "libmpi.so";
    } const file{};
    const std::string input = text_of(std::as_bytes(std::span(&file, 1)));
    require(dependencies_of(file_with(input)).libraries == Words{"libmpi.so"}, "the seed is not read");
    return {input};
}

template <class Value>
void decode_and_encode(std::string_view input) {
    const std::string again = launch::encode(launch::decode<Value>(input));
    require(launch::encode(launch::decode<Value>(again)) == again, "a message changes on its way");
}

// The first byte picks the type.
void parse_launcher_message(std::string_view input) {
    constexpr decltype(&parse_elf_file) decoders[] = {decode_and_encode<Message>, decode_and_encode<Plan>,
                                                      decode_and_encode<launch::SpawnRequest>,
                                                      decode_and_encode<survey::JobStates>};
    if (!input.empty()) decoders[input[0] & 3](input.substr(1));
}

Inputs launcher_messages() {
    return {'0' + launch::encode(Message{Message::Kind::put, 1, "value", "key"}),
            '1' + launch::encode(make_plan(parse_options({"--launcher=fork", "-host", "a,b", "-x", "A=b", "one"}))),
            '2' + launch::encode(launch::SpawnRequest{{{{"one", "two"}, 2, "here"}}, "port", "there"}),
            '3' + launch::encode(survey::JobStates{{.states = {{.call = "MPI_Recv", .items = {{}}}}}})};
}

// Reads fields as both ends do.
void parse_pmi_lines(std::string_view input) {
    std::string received(input);
    while (const std::optional<launch::PmiLine> line = launch::PmiLine::take_from(received)) {
        require(line->text().find('\n') == input.npos && (*line)["cmd"].find(' ') == input.npos, "a field runs over");
        const std::string value = launch::from_hex((*line)["value"]);
        require(launch::from_hex(launch::to_hex(value)) == value, "a value changes in hexadecimal");
        if ((*line)["mapping"].empty()) continue;
        const auto placement = launch::Placement::parse((*line)["mapping"], line->number("size"));
        if (placement) check_placement(*placement);
    }
}

Inputs pmi_lines() {
    return {"cmd=put kvsname=1 key=contact-0-0 value=z00ff10\ncmd=barrier_in\n",
            "cmd=joined size=7 mapping=(vector,(0,2,2),(2,1,1),(0,1,1)) parent=\n",
            "cmd=joined size=-7 mapping=(vector,(1,2,2),(0,1,1))\n"};
}

}  // namespace

constexpr Target command_line{"command_line", parse_command_line, command_lines};
constexpr Target host_file{"host_file", parse_host_file, host_files};
constexpr Target elf_file{"elf_file", parse_elf_file, elf_files};
constexpr Target launcher_message{"launcher_message", parse_launcher_message, launcher_messages};
constexpr Target pmi_line{"pmi_line", parse_pmi_lines, pmi_lines};

}  // namespace tern::fuzz
