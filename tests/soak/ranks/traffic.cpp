// Messages between random pairs, in every mode of sending and receiving.
#include "round.hpp"

namespace soak {
namespace {

enum class Receive { early, early_from_anyone, late, probed };

struct Message {
    int from;
    int to;
    int tag;
    int count;
    Word key;
    bool synchronous;
    int send_stride;
    int receive_stride;
    Words sent;
    Words received;
};

// `count` words, `stride` apart.
class Strided {
public:
    Strided(int count, int stride) : count_(stride == 1 ? count : 1) {
        if (stride == 1) return;
        MPI_Type_vector(count, 1, stride, MPI_UINT64_T, &type_);
        MPI_Type_commit(&type_);
    }
    ~Strided() {
        if (type_ != MPI_UINT64_T) MPI_Type_free(&type_);
    }
    int count() const { return count_; }
    MPI_Datatype type() const { return type_; }

private:
    int count_;
    MPI_Datatype type_ = MPI_UINT64_T;
};

// Few tags are shared by many messages, so a message that overtakes another lands in the wrong buffer.
std::vector<Message> plan_messages(Round& round, bool unique_tags) {
    const bool burst = round.one_in(4);  // enough small messages to fill a ring
    const int favourite = round.below(round.size);
    std::vector<Message> messages;
    for (int number = 0, count = 1 + round.below(burst ? 1500 : 40); number < count; ++number)
        messages.push_back({.from = round.below(round.size),
                            .to = round.one_in(2) ? favourite : round.below(round.size),
                            .tag = unique_tags ? number : round.below(3),
                            .count = round.length(burst ? 8 : 16),
                            .key = round.draw(),
                            .synchronous = round.one_in(8),
                            .send_stride = round.one_in(6) ? 2 : 1,
                            .receive_stride = round.one_in(6) ? 3 : 1});
    return messages;
}

void start_send(Message& message, MPI_Comm comm, MPI_Request* request) {
    message.sent.resize(message.count * message.send_stride);
    for (int index = 0; index < message.count; ++index)
        message.sent[index * message.send_stride] = word_of(message.key, index);
    const Strided layout(message.count, message.send_stride);
    (message.synchronous ? MPI_Issend : MPI_Isend)(message.sent.data(), layout.count(), layout.type(), message.to,
                                                   message.tag, comm, request);
}

void start_receive(Message& message, Receive how, MPI_Comm comm, MPI_Request* request) {
    message.received.resize(message.count * message.receive_stride);
    const Strided layout(message.count, message.receive_stride);
    if (how != Receive::probed) {
        MPI_Irecv(message.received.data(), layout.count(), layout.type(),
                  how == Receive::early_from_anyone ? MPI_ANY_SOURCE : message.from, message.tag, comm, request);
        return;
    }
    MPI_Message matched;
    MPI_Status status;
    int count = 0;
    MPI_Mprobe(message.from, MPI_ANY_TAG, comm, &matched, &status);
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    expect("tag", status.MPI_TAG, message.tag);
    expect("count", count, message.count);
    MPI_Imrecv(message.received.data(), layout.count(), layout.type(), &matched, request);
}

}  // namespace

void exchange_messages(Round& round) {
    const auto how = static_cast<Receive>(round.below(4));
    const bool early = how == Receive::early || how == Receive::early_from_anyone;
    std::vector<Message> messages = plan_messages(round, how == Receive::early_from_anyone);
    std::vector<MPI_Request> requests;
    for (const bool receiving : {early, !early})
        for (Message& message : messages) {
            if (receiving && message.to == round.rank)
                start_receive(message, how, round.comm, &requests.emplace_back());
            if (!receiving && message.from == round.rank) start_send(message, round.comm, &requests.emplace_back());
        }

    const int count = static_cast<int>(requests.size());
    if (round.one_in(3))
        for (int done = 0; !done;) MPI_Testall(count, requests.data(), &done, MPI_STATUSES_IGNORE);
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
    for (const Message& message : messages)
        if (message.to == round.rank)
            expect_payload("message", message.received.data(), message.key, message.count, message.receive_stride);
    if (how == Receive::early_from_anyone) MPI_Barrier(round.comm);  // or a wildcard could take a later round's message
}

}  // namespace soak
