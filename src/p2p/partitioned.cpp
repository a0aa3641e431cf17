#include "p2p/partitioned.hpp"

#include <algorithm>
#include <vector>

#include "gpu/memory.hpp"
#include "p2p/batch.hpp"
#include "p2p/transfer.hpp"

namespace tern {
namespace {

struct PartitionPlan {
    ContextId context;
    Count partitions;
    Count partition_bytes;
};

// The receive of a plan keeps its place in the order of matching even if its end is freed unstarted, so it owns this.
struct ReceivedPlan final : Object, PartitionPlan {};
struct PlanOwner final : Operation {
    explicit PlanOwner(ReceivedPlan& plan) : plan(plan) {}
    Ref<ReceivedPlan> plan;
};

Ref<Context> private_context(ContextId id, const Context& parent) {
    Ref<Context> context = make<Context>(id, parent.group(), parent.is_inter() ? &parent.remote_group() : nullptr);
    context->serve(parent);
    return context;
}

class PartitionedEnd : public Operation {
public:
    PartitionedEnd(const Buffer& partition, int partitions, int peer)
        : whole_(Buffer::checked(partition.address, total_count(partition.count, partitions), *partition.type)),
          type_(partition.type),
          partition_count_(partition.count),
          partitions_(partitions),
          peer_(peer) {}

    void check_partition(const Request& request, int partition) const {
        if (partition < 0 || partition >= partitions_)
            request.raise(
                {ErrorClass::arg, fmt::format("partition {} is not one of the request's {}", partition, partitions_)});
    }

protected:
    Count partition_bytes() const { return partition_count_ * type_->size(); }

    Buffer whole_;
    Ref<Datatype> type_;
    Count partition_count_;
    int partitions_;
    int peer_;

private:
    static Count total_count(Count each, int partitions) {
        Count total = 0;
        if (__builtin_mul_overflow(each, partitions, &total))
            fail(ErrorClass::count, "{} partitions of {} items are too many", partitions, each);
        return total;
    }
};

class PartitionedSend final : public PartitionedEnd, private Observer {
public:
    PartitionedSend(const Buffer& partition, int partitions, int destination, int tag, const Context& context)
        : PartitionedEnd(partition, partitions, destination), context_(private_context(new_context_id(), context)) {
        if (destination == proc_null) return;
        const PartitionPlan plan{context_->id(), partitions, partition_bytes()};
        const Label label{Channel::partitioned, tag};
        if (Request* send = post_send(Buffer::of_bytes(&plan, sizeof plan), destination, label, context))
            abandon(*send);
    }

    void start(Request& request) override {
        request_ = &request;
        ready_.assign(partitions_, false);
        unsent_ = partitions_;
        if (unsent_ == 0) request.complete();
    }

    void send_partition(const Request& request, int partition) {
        check_partition(request, partition);
        if (request.phase == Phase::inactive) request.raise({ErrorClass::request, "the request has not been started"});
        if (ready_[partition])
            request.raise({ErrorClass::arg, fmt::format("partition {} is ready already", partition)});
        ready_[partition] = true;
        const Buffer part = whole_.items(partition * partition_count_, partition_count_);
        if (peer_ == proc_null) return context_->is_revoked() ? completed(revoked_request(*context_)) : count_sent();
        Request* send = post_send(part, peer_, {Channel::partitioned, partition}, *context_);
        if (!send) return count_sent();
        continue_send_in_background(*send);
        send->active() ? void(send->observer = this) : completed(*send);
    }

private:
    void completed(Request& send) override {
        if (send.error) request_->set_error(*send.error);
        send.destroy();
        count_sent();
    }
    void count_sent() {
        if (--unsent_ == 0) request_->complete();
    }

    Ref<Context> context_;
    Request* request_ = nullptr;
    std::vector<bool> ready_;
    int unsent_ = 0;
};

class PartitionedReceive final : public PartitionedEnd {
public:
    PartitionedReceive(const Buffer& partition, int partitions, int source, int tag, const Context& context)
        : PartitionedEnd(partition, partitions, source), parent_(context), tag_(tag) {
        if (source == proc_null) return;
        const Buffer room = Buffer::of_bytes(static_cast<PartitionPlan*>(plan_.get()), sizeof(PartitionPlan));
        planning_ = &post_receive(room, source, {Channel::partitioned, tag}, context);
        planning_->set_operation(std::make_unique<PlanOwner>(*plan_));
    }
    ~PartitionedReceive() override {
        if (planning_) planning_->detach();
    }

    void start(Request& request) override {
        if (peer_ == proc_null) request.status = proc_null_status;
        arrived_.assign(partitions_, 0);
        receive_all(request).start(request, {.in_background = true});
    }

    // Empty partitions still signal that the sender is ready, so they arrive when the whole request completes.
    bool has_arrived(int partition) const { return partition_bytes() > 0 && arrived_[partition] == partition_bytes(); }

private:
    // The two ends may cut the data differently, so the sender's partitions are placed by byte.
    struct Placer final : Sink {
        Placer(PartitionedReceive& owner, Batch& batch, Count start) : owner(owner), batch(batch), start(start) {}
        void consume(Count offset, std::span<const std::byte> piece) override try {
            owner.place(start + offset, piece);
        } catch (const Error& error) {
            batch.fail_with(error);
        }
        PartitionedReceive& owner;
        Batch& batch;
        Count start;
    };

    // Those that are whole items of a buffer on a GPU are received where they belong, so that the device can copy.
    struct Arrivals final : Batch {
        explicit Arrivals(PartitionedReceive& owner)
            : Batch(*owner.context_, {Channel::partitioned, 0}), owner(owner) {}
        void inspect(Request& receive) override {
            if (!receive.device || receive.error) return;
            const Count start = receive.envelope.tag * owner.plan_->partition_bytes;
            owner.count_arrived(start, start + receive.status.bytes);
        }
        PartitionedReceive& owner;
    };

    void place(Count offset, std::span<const std::byte> piece) {
        const Count end = std::min(offset + static_cast<Count>(piece.size()), whole_.bytes());
        if (end <= offset) return;
        gpu::may_have_driver()
            ? gpu::copy(Buffer::of_bytes(piece.data(), end - offset), 0, whole_, offset, end - offset)
            : whole_.unpack(offset, piece.first(end - offset));
        count_arrived(offset, end);
    }

    void count_arrived(Count offset, Count end) {
        while (offset < end) {
            const Count partition = offset / partition_bytes();
            const Count until = std::min(end, (partition + 1) * partition_bytes());
            arrived_[partition] += until - std::exchange(offset, until);
        }
    }

    Task receive_all(Request& request) {
        if (const std::optional<Error> obstacle = obstacle_to(parent_, Channel::partitioned, peer_))
            throw Error(*obstacle);
        if (peer_ == proc_null) co_return;
        if (planning_) {
            Batch planning(parent_, {});
            planning.adopt(*std::exchange(planning_, nullptr));
            co_await planning;
            context_ = private_context(plan_->context, parent_);
        }

        std::vector<Placer> placers;
        placers.reserve(plan_->partitions);
        const Count each = plan_->partition_bytes, sent = plan_->partitions * each;
        const bool is_direct = gpu::on_device(whole_) && sent == whole_.bytes() && each % type_->size() == 0;
        Arrivals batch(*this);
        for (; batch.label.tag < plan_->partitions; ++batch.label.tag) {
            const Count start = batch.label.tag * each;
            if (is_direct) {
                batch.receive(whole_.items(start / type_->size(), each / type_->size()), peer_);
            } else {
                batch.receive(Buffer::of_bytes(nullptr, each), peer_, &placers.emplace_back(*this, batch, start));
            }
        }
        co_await batch;

        request.status = {peer_, tag_, std::min(sent, whole_.bytes())};
        if (sent != whole_.bytes())
            fail(sent > whole_.bytes() ? ErrorClass::truncate : ErrorClass::count,
                 "the partitions from rank {} have {} bytes in all, but the buffer holds {}; the two must be equal",
                 peer_, sent, whole_.bytes());
    }

    const Context& parent_;
    Ref<Context> context_;
    int tag_;
    Ref<ReceivedPlan> plan_ = make<ReceivedPlan>();
    Request* planning_ = nullptr;  // until the first start
    std::vector<Count> arrived_;   // bytes of each of our partitions
};

Request& create_partitioned(std::unique_ptr<Operation> end, Context& context) {
    Request& request = Request::create_for(context, Phase::inactive);
    request.persistent = true;
    request.set_operation(std::move(end));
    return request;
}

template <class End>
End& partitioned_end(const Request& request, const char* maker) {
    auto* end = dynamic_cast<End*>(request.operation.get());
    if (!end) request.raise({ErrorClass::request, fmt::format("the request was not made by {}", maker)});
    return *end;
}

}  // namespace

Request& psend_init(const Buffer& partition, int partitions, int destination, int tag, Context& context) {
    return create_partitioned(std::make_unique<PartitionedSend>(partition, partitions, destination, tag, context),
                              context);
}

Request& precv_init(const Buffer& partition, int partitions, int source, int tag, Context& context) {
    if (source == any_source) fail(ErrorClass::rank, "a partitioned receive cannot use MPI_ANY_SOURCE");
    return create_partitioned(std::make_unique<PartitionedReceive>(partition, partitions, source, tag, context),
                              context);
}

void pready_range(Request& request, int first, int last) {
    auto& send = partitioned_end<PartitionedSend>(request, "MPI_Psend_init");
    if (first <= last) send.check_partition(request, last);
    for (int partition = first; partition <= last; ++partition) send.send_partition(request, partition);
}

void pready_list(Request& request, std::span<const int> partitions) {
    for (const int partition : partitions) pready_range(request, partition, partition);
}

bool parrived(Request* request, int partition) {
    if (!request) return true;
    const auto& receive = partitioned_end<PartitionedReceive>(*request, "MPI_Precv_init");
    receive.check_partition(*request, partition);
    if (!poll_until([&] { return !request->active() || receive.has_arrived(partition); })) return false;
    if (request->error && is_failure(request->status.error) && !receive.has_arrived(partition))
        request->raise(*request->error);
    return true;
}

}  // namespace tern
