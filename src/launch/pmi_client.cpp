#include "launch/pmi_client.hpp"

#include "base/error.hpp"
#include "launch/local_socket.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

// Slurm reads a line of under 1,024 bytes, which also holds the key and the store's name. Longer values go in parts,
// in hexadecimal after a letter that says whether more follow.
constexpr std::size_t part_bytes = 320;
constexpr char more_follow = 'm';
constexpr char last_part = 'z';

std::string key_of_part(int rank, std::string_view name, int part) { return fmt::format("{}-{}-{}", name, rank, part); }

bool succeeded(const PmiLine& answer) { return answer["rc"].empty() || answer["rc"] == "0"; }

}  // namespace

void PmiClient::publish(std::string_view name, std::string_view value) {
    int part = 0;
    do {
        const std::string_view bytes = value.substr(0, part_bytes);
        value.remove_prefix(bytes.size());
        ask(fmt::format("cmd=put kvsname={} key={} value={}{}", store_name_, key_of_part(rank_, name, part++),
                        value.empty() ? last_part : more_follow, to_hex(bytes)),
            "put_result");
    } while (!value.empty());
}

void PmiClient::fence() { ask("cmd=barrier_in", "barrier_out"); }

std::optional<std::string> PmiClient::find(int rank, std::string_view name) {
    std::string value;
    for (int part = 0;; ++part) {
        const std::string text = get(key_of_part(rank, name, part));
        if (text.empty()) return {};
        value += from_hex(text.substr(1));
        if (text[0] != more_follow) return value;
    }
}

// The objectors all put one key. A launcher may keep any of their values, and refuse the other puts. Only rank 0 looks,
// as Hydra's proxies pass each request for a missing key to the top, which searches a list.
int PmiClient::gather_objector(const Job& job, const std::string& name, int own) {
    if (own != nobody) ask(fmt::format("cmd=put kvsname={} key={} value={}", store_name_, name, own));
    fence();
    return job.rank == 0 ? to_number(get(name)).value_or(nobody) : nobody;
}

std::string PmiClient::get(std::string_view key) {
    const PmiLine answer = ask(fmt::format("cmd=get kvsname={} key={}", store_name_, key));
    return std::string(succeeded(answer) ? answer["value"] : "");
}

bool PmiClient::tell(std::string_view request) const { return send_all(socket_.get(), std::string(request) + '\n'); }

std::optional<PmiLine> PmiClient::try_asking(std::string_view request) {
    for (bool connected = tell(request); connected; connected = receive_some(socket_.get(), received_, descriptors_)) {
        if (std::optional<PmiLine> answer = PmiLine::take_from(received_)) return answer;
    }
    return {};
}

PmiLine PmiClient::ask(std::string_view request) {
    if (std::optional<PmiLine> answer = try_asking(request)) return std::move(*answer);
    fail(ErrorClass::other, "the launcher closed its connection instead of answering \"{}\"", split(request, " ")[0]);
}

PmiLine PmiClient::ask(std::string_view request, std::string_view expected) {
    PmiLine answer = ask(request);
    if (answer["cmd"] != expected || !succeeded(answer))
        fail(ErrorClass::other, "the launcher answered \"{}\" with \"{:.200}\"", split(request, " ")[0], answer.text());
    return answer;
}

}  // namespace tern::launch
