// What arrives from another process: frames at the network's receiver, and their packets at the matching engine.
// This process poses as rank 0 of two. It sends nothing over the network.
#include <cstring>

#include "engine/progress.hpp"
#include "protocol/receiving.hpp"
#include "protocol/sending.hpp"
#include "target.hpp"
#include "transport/fabric/receiver.hpp"

extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();

namespace tern::fuzz {
namespace {

using namespace transport::fabric;

ProcessId other_rank() {
    auto& job = const_cast<launch::Job&>(launch::join());
    job.id = 1;
    job.key = {2, 3};
    job.size = job.local_size = 2;
    job.placement = launch::Placement(job.size);
    return {job.id, 1};
}

template <class Part>
std::string text_with(const Part& part) {
    return text_of(std::as_bytes(std::span(&part, 1)));
}

std::string packet_with(const transport::Header& header, const std::string& payload = "") {
    std::string packet(sizeof(PacketHeader), '\0');
    write_packet_header(reinterpret_cast<std::byte*>(packet.data()), header, payload.size());
    return packet + payload + std::string(padded(payload.size()) - payload.size(), '\0');
}

struct Station {
    ProcessId rank = other_rank();
    Endpoint endpoint{tern::launch::job()};
    Directory directory{endpoint};
    Faults faults;
    Sender sender{endpoint, directory.self(), faults};  // never flushed
    Receiver receiver{endpoint, directory, sender};
};

Station& station() {
    static Station* only = nullptr;
    if (only) return *only;
    if (__lsan_disable) __lsan_disable();  // libfabric 1.17 loses an fi_info when it opens an endpoint
    only = new Station;
    if (__lsan_enable) __lsan_enable();
    return *only;
}

// Frames, each after a byte that gives its length.
void parse_frames(std::string_view input) {
    constexpr std::uint32_t most_senders = 4;  // a connection is never forgotten
    static FrameBuffer buffer;
    station().directory.for_each([](Connection& connection) {
        connection.early.clear();
        connection.next_to_handle = connection.acknowledged_to_peer = 0;
        connection.left_before.reset();
    });
    while (!input.empty()) {
        const std::string_view text = input.substr(1, static_cast<unsigned char>(input[0]));
        input.remove_prefix(1 + text.size());
        std::vector<std::byte> bytes(bytes_of(text).begin(), bytes_of(text).end());
        if (const std::optional<Frame> parsed = Frame::parse(bytes, station().directory.self().key)) {
            const ProcessId sender = parsed->header.sender;
            if (sender.job >= most_senders || sender.rank >= int{most_senders}) continue;
            if (const auto contact = transport::fabric::Contact::decode(parsed->contact))
                require(contact->encode() == parsed->contact, "a contact changes on its way");
        }
        buffer.bytes = bytes;
        buffer.received = bytes.size();
        struct Inspector {
            static void handle(const transport::Packet& packet) {
                require(packet.sender.rank >= 0 && packet.sender.job != launch::job().id, "an impossible sender");
                require(text_of(packet.payload).size() <= transport::max_payload, "a packet is too long");
            }
        } inspector;
        station().receiver.completed(buffer, transport::Handler::of(inspector));
    }
}

Inputs frames() {
    auto contact = station().directory.self();
    contact.process = {2, 0};
    contact.host = "host";
    const auto frame_with = [&](FrameNumber number, std::string introduction, const std::string& content) {
        const FrameHeader header{
            contact.key, contact.process, number, 0, static_cast<std::uint16_t>(introduction.size()), content.empty()};
        introduction.resize(padded(introduction.size()));
        const std::string text = text_with(header) + introduction + content;
        return static_cast<char>(text.size()) + text;
    };
    const std::string content = packet_with({1, 2, 3, 4}, "payload") + packet_with({transport::dispensable_kind});
    const std::string input =
        frame_with(1, "", content) + frame_with(0, contact.encode(), content) + frame_with(2, "", "");
    const std::uint64_t before = station().receiver.packets_received();
    parse_frames(input);
    require(station().receiver.packets_received() == before + 4, "the seed is not delivered");
    return {input};
}

constexpr ContextId context_under_test = 64;

Shard& shard() { return engine.first_shard(); }

// Receives of each shape wait for the packets, and so do sends that want an answer.
class Transfers {
public:
    static constexpr Count receives = 4, sends = 2;

    Transfers() {
        static const Ref<Datatype> strided = make<Datatype>(Typemap::of_bytes(4).resized(0, 8), Recipe{});
        strided->commit();
        for (int number = 0; number < receives; ++number) {
            Request& receive = shard().create_request(Phase::posted);
            std::vector<std::byte>& memory = memories_.emplace_back(number % 2 ? 60 : 16);
            receive.envelope = {context_under_test, number == 2 ? any_source : 1, number == 3 ? any_tag : number};
            receive.set_buffer(number % 2 ? Buffer::of(memory.data(), 8, *strided)
                                          : Buffer::of_bytes(memory.data(), 16));
            begin_receive(shard(), receive);
            requests.push_back(&receive);
        }
        for (const Count size : {Count{8}, eager_limit + 8}) {
            const Buffer buffer = Buffer::of_bytes(memories_.emplace_back(size).data(), size);
            requests.push_back(begin_send(shard().peer(other_rank()), {context_under_test, 0, 0}, 0, buffer, true));
        }
    }

    ~Transfers() {
        for (auto request = requests.rbegin(); request != requests.rend(); ++request) {
            cancel_receive(**request);
            (*request)->phase = Phase::complete;  // the other rank will not finish what it began
            (*request)->destroy();
        }
        shard().receives_that_may_get = {};
        for (Slot slot = shard().sends_in_rendezvous.size(); slot-- > 0;)
            if (shard().sends_in_rendezvous.find(slot)) shard().sends_in_rendezvous.erase(slot, 1);
        delete std::exchange(shard().peer(other_rank()).assembly, nullptr);
        std::vector<ContextId> contexts;
        engine.for_each_unexpected([&](const tern::Message& message) { contexts.push_back(message.envelope.context); });
        for (const ContextId context : contexts) discard_messages(shard(), context);
        shard().peer(other_rank()).has_paused_us = false;
    }

    std::vector<Request*> requests;

private:
    std::vector<std::vector<std::byte>> memories_;
};

transport::Inbox& inbox_of(int rank) {
    return engine.transport().route_to({launch::job().id, rank}).local.mailbox->inbox;
}

// Handles what has come, and throws the answers away. They never earn a lane, so all are in the inbox.
void settle() {
    shard().peer(other_rank()).route.local.small_packets = 0;
    catch_up();
    inbox_of(1).pop_while<transport::max_payload>([](auto&&...) { return true; }, [] { return true; });
}

void prepare_engine() {
    other_rank();
    if (engine.is_running()) return;
    install_protocols();
    engine.start();
}

void parse_packets(std::string_view input) {
    prepare_engine();
    const Transfers transfers;
    settle();
    for (auto rest = bytes_of(input); const auto packet = take_packet(rest, other_rank()); settle()) {
        // The tools' packets hold what `launcher_message` covers, and the network does not pass on shared memory's.
        if (packet->header.kind >= transport::first_optional_kind) continue;
        const auto write = [&](transport::Cell& cell, std::byte* payload) {
            cell.sender = packet->sender.rank;
            cell.note = packet->header.note;
            cell.first = packet->header.first;
            cell.second = packet->header.second;
            std::memcpy(payload, packet->payload.data(), packet->payload.size());
        };
        require(inbox_of(0).try_push({.lane = transport::no_lane, .kind = packet->header.kind}, packet->payload.size(),
                                     write),
                "the inbox is full");
    }
    for (const Request* receive : std::span(transfers.requests).first(Transfers::receives))
        require(receive->active() || (receive->status.bytes >= 0 && receive->status.bytes <= receive->buffer().bytes()),
                "a receive reports more than it holds");
}

Inputs packet_series() {
    prepare_engine();
    const Transfers transfers;
    settle();
    const auto about = [](PacketKind kind, std::uint64_t first, std::uint64_t offset = 0) {
        return packet_with(make_header(kind, first, offset));
    };
    const auto message = [](PacketKind kind, int tag, const std::string& payload) {
        return packet_with(make_header(kind, {context_under_test, 1, tag}, 0), payload);
    };
    const auto send_of = [&](int request) { return transfers.requests[request]->rendezvous.send; };
    struct {
        Count length = 24;
        Slot send = 9;
        std::uint32_t flags = 1U << 30;  // contiguous
    } const trailer;
    const std::string announcement = "first..." + text_with(trailer);
    return {message(PacketKind::eager, 0, "short") + message(PacketKind::eager, 9, std::string(40, 'x')),
            message(PacketKind::ready_to_send, 1, announcement) +
                packet_with(make_header(PacketKind::data, transfers.requests[1]->slot(), 8, 9), "the other bytes."),
            message(PacketKind::ready_to_send, 8, announcement) + message(PacketKind::ready_to_send, 8, announcement) +
                about(PacketKind::cancel, 9),
            about(PacketKind::pause, 0) + about(PacketKind::cancelled, send_of(4)) +
                about(PacketKind::clear_to_send, send_of(5), longest_piece) + about(PacketKind::resume, 0)};
}

}  // namespace

constexpr Target frame{"frame", parse_frames, frames};
constexpr Target packets{"packets", parse_packets, packet_series};

}  // namespace tern::fuzz
