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

// This rank's end of a message.
struct Transfer {
    Message* message;
    bool is_receive;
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

// Transfers among survivors go on, unless the communicator is revoked.
bool succeeded_with(int peer, int code, Round& round) {
    if (code != MPI_SUCCESS && class_of(code) == MPIX_ERR_PROC_FAILED)
        expect("death of the peer of a failed transfer", round.knows_as_lost(peer), true);
    return round.succeeded(code);
}

bool start_send(Message& message, Round& round, MPI_Request* request) {
    message.sent.resize(message.count * message.send_stride);
    for (int index = 0; index < message.count; ++index)
        message.sent[index * message.send_stride] = word_of(message.key, index);
    const Strided layout(message.count, message.send_stride);
    const auto start = message.synchronous ? MPI_Issend : MPI_Isend;
    return round.succeeded(
        start(message.sent.data(), layout.count(), layout.type(), message.to, message.tag, round.comm, request));
}

bool start_receive(Message& message, Receive how, Round& round, MPI_Request* request) {
    message.received.resize(message.count * message.receive_stride);
    const Strided layout(message.count, message.receive_stride);
    if (how != Receive::probed)
        return round.succeeded(MPI_Irecv(message.received.data(), layout.count(), layout.type(),
                                         how == Receive::early_from_anyone ? MPI_ANY_SOURCE : message.from, message.tag,
                                         round.comm, request));
    MPI_Message matched;
    MPI_Status status;
    int count = 0;
    if (!succeeded_with(message.from, MPI_Mprobe(message.from, MPI_ANY_TAG, round.comm, &matched, &status), round))
        return false;
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    expect("tag", status.MPI_TAG, message.tag);
    expect("count", count, message.count);
    return round.succeeded(MPI_Imrecv(message.received.data(), layout.count(), layout.type(), &matched, request));
}

// After an error. A receive from any source is cancelled if the rank that was to send is dead.
int wait_alone(const Transfer& transfer, Round& round, MPI_Request& request) {
    for (;;) {
        int acknowledged = 0, is_cancelled = 0;
        MPIX_Comm_ack_failed(round.comm, round.size, &acknowledged);
        if (transfer.is_receive && round.knows_as_lost(transfer.message->from)) MPI_Cancel(&request);
        MPI_Status status;
        const int code = MPI_Wait(&request, &status);
        if (code == MPI_SUCCESS) MPI_Test_cancelled(&status, &is_cancelled);
        if (class_of(code) != MPIX_ERR_PROC_FAILED_PENDING) return is_cancelled ? MPIX_ERR_PROC_FAILED : code;
    }
}

void conclude(const Transfer& transfer, int code, Round& round) {
    const Message& message = *transfer.message;
    if (succeeded_with(transfer.is_receive ? message.from : message.to, code, round) && transfer.is_receive)
        expect_payload("message", message.received.data(), message.key, message.count, message.receive_stride);
}

void complete(const std::vector<Transfer>& transfers, std::vector<MPI_Request>& requests, Round& round) {
    const int count = static_cast<int>(transfers.size());
    std::vector<MPI_Status> statuses(count);
    int code = MPI_SUCCESS;
    if (round.one_in(3))
        for (int done = 0; !done && code == MPI_SUCCESS;)
            code = MPI_Testall(count, requests.data(), &done, statuses.data());
    else
        code = MPI_Waitall(count, requests.data(), statuses.data());
    if (code != MPI_SUCCESS) expect("error of several requests", class_of(code), MPI_ERR_IN_STATUS);
    for (int index = 0; index < count; ++index)
        if (requests[index] == MPI_REQUEST_NULL)
            conclude(transfers[index], code == MPI_SUCCESS ? code : statuses[index].MPI_ERROR, round);
    for (int index = 0; index < count; ++index)
        if (requests[index] != MPI_REQUEST_NULL)
            conclude(transfers[index], wait_alone(transfers[index], round, requests[index]), round);
}

}  // namespace

void exchange_messages(Round& round) {
    const auto how = static_cast<Receive>(round.below(4));
    const bool early = how == Receive::early || how == Receive::early_from_anyone;
    std::vector<Message> messages = plan_messages(round, how == Receive::early_from_anyone);
    std::vector<Transfer> transfers;
    std::vector<MPI_Request> requests;
    for (const bool receiving : {early, !early})
        for (Message& message : messages) {
            MPI_Request request;
            if ((receiving ? message.to : message.from) != round.rank ||
                !(receiving ? start_receive(message, how, round, &request) : start_send(message, round, &request)))
                continue;
            transfers.push_back({&message, receiving});
            requests.push_back(request);
        }
    complete(transfers, requests, round);
    // Or a wildcard could take a later round's message.
    if (how == Receive::early_from_anyone && !round.succeeded(MPI_Barrier(round.comm))) MPIX_Comm_revoke(round.comm);
}

void exchange_blocking(Round& round) {
    const int distance = 1 + round.below(round.size), partner = round.rank ^ distance;
    const int next = (round.rank + distance) % round.size, previous = (round.rank + round.size - distance) % round.size;
    for (int turns = 1 + round.below(30); turns > 0; --turns) {
        const Word key = round.draw();
        const int count = round.length(15);
        const auto send = round.one_in(8) ? MPI_Ssend : MPI_Send;
        Words out = payload(scramble(key + round.rank), count), in(count);
        if (round.one_in(4)) {
            if (round.succeeded(MPI_Sendrecv(out.data(), count, MPI_UINT64_T, next, 0, in.data(), count, MPI_UINT64_T,
                                             previous, 0, round.comm, MPI_STATUS_IGNORE)))
                expect_payload("exchange", in.data(), scramble(key + previous), count);
            else
                MPIX_Comm_revoke(round.comm);  // nothing tells which half was done
            continue;
        }
        if (partner >= round.size) continue;
        for (const bool sends : {round.rank<partner, round.rank> partner}) {
            const int code = sends
                                 ? send(out.data(), count, MPI_UINT64_T, partner, 0, round.comm)
                                 : MPI_Recv(in.data(), count, MPI_UINT64_T, partner, 0, round.comm, MPI_STATUS_IGNORE);
            if (succeeded_with(partner, code, round) && !sends)
                expect_payload("reply", in.data(), scramble(key + partner), count);
        }
    }
}

}  // namespace soak
