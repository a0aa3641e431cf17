#include "calls.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "datatype/constructors.hpp"

using namespace tern;

namespace scale {
namespace {

using Word = std::uint32_t;
constexpr Count word_bytes = sizeof(Word);
constexpr Word untouched = 0xdeadbeef;

Word input(int rank, Count index) {
    return static_cast<Word>((rank * 0x9e3779b97f4a7c15 + index + 1) * 0xbf58476d1ce4e5b9 >> 32);
}

// The sizes of a call's buffers in words, its description on each rank, and what it must leave there.
class Model {
public:
    Model(const Call& call, int size) : call_(call), size_(size), words_(call.bytes / word_bytes), starts_{0} {
        const bool varies = !coll::has_uniform_counts(call.kind);
        for (int rank = 0; rank < size; ++rank) {
            counts_.push_back(varies ? words_ * (input(rank, 0) % 5) / 2 : words_);
            starts_.push_back(starts_.back() + counts_.back());
        }
    }

    Count words_in(int rank) const {
        switch (call_.kind) {
            case Kind::scatter: return rank == call_.root ? total() : 0;
            case Kind::alltoall:
            case Kind::reduce_scatter_block:
            case Kind::reduce_scatter: return total();
            default: return counts_[rank];
        }
    }

    Count words_out(int rank) const {
        switch (call_.kind) {
            case Kind::gather: return rank == call_.root ? total() : 0;
            case Kind::reduce: return rank == call_.root ? words_ : 0;
            case Kind::allgather:
            case Kind::allgatherv:
            case Kind::alltoall: return total();
            default: return counts_[rank];
        }
    }

    // Where in the receive buffer the input lies, if it does.
    std::optional<Count> input_in_place(int rank) const {
        switch (call_.kind) {
            case Kind::bcast: return rank == call_.root ? std::optional<Count>(0) : std::nullopt;
            case Kind::scatter: return {};
            case Kind::reduce: return call_.in_place && rank == call_.root ? std::optional<Count>(0) : std::nullopt;
            case Kind::gather:
                if (rank != call_.root) return {};
                [[fallthrough]];
            case Kind::allgather:
            case Kind::allgatherv: return call_.in_place ? std::optional(starts_[rank]) : std::nullopt;
            default: return call_.in_place ? std::optional<Count>(0) : std::nullopt;
        }
    }

    coll::Collective describe(Context& context, const void* in, void* out, Datatype& type) const {
        const int rank = context.rank();
        Op& op = call_.commutes ? predefined(PredefinedOp::sum) : composition();
        const bool in_place = input_in_place(rank).has_value();
        const Buffer result = Buffer::of(out, words_, type);
        const auto own = in_place ? std::nullopt : std::optional(Buffer::of(in, counts_[rank], type));
        const auto address = in_place ? std::nullopt : std::optional(in);
        switch (call_.kind) {
            case Kind::barrier: return coll::barrier(context);
            case Kind::bcast: return coll::bcast(result, call_.root, context);
            case Kind::gather: return coll::gather(own, result, call_.root, context);
            case Kind::scatter: return coll::scatter(*own, result, call_.root, context);
            case Kind::allgather: return coll::allgather(own, result, context);
            case Kind::allgatherv:
                return coll::allgather(own, coll::Blocks::checked(out, counts_, std::span(starts_).first(size_), type),
                                       context, call_.kind);
            case Kind::alltoall: return coll::alltoall(own, result, context);
            case Kind::reduce: return coll::reduce(own, result, &op, call_.root, context);
            case Kind::allreduce: return coll::allreduce(own, result, op, context);
            case Kind::reduce_scatter_block: return coll::reduce_scatter_block(address, out, words_, type, op, context);
            case Kind::reduce_scatter: return coll::reduce_scatter(address, out, counts_, type, op, context);
            case Kind::scan:
            case Kind::exscan: return coll::scan(own, result, op, context, call_.kind);
            default: throw std::invalid_argument("the simulator does not make this call");
        }
    }

    // Ask for the ranks in rising order.
    std::vector<Word> expected(int rank) {
        std::vector<Word> words;
        const auto append = [&](int source, Count first, Count count) {
            for (Count index = first; index < first + count; ++index) words.push_back(input(source, index));
        };
        switch (call_.kind) {
            case Kind::bcast: append(call_.root, 0, words_); break;
            case Kind::scatter: append(call_.root, starts_[rank], words_); break;
            case Kind::gather:
            case Kind::allgather:
            case Kind::allgatherv:
            case Kind::alltoall:
                for (int source = 0; source < size_ && words_out(rank) > 0; ++source)
                    append(source, call_.kind == Kind::alltoall ? starts_[rank] : 0, counts_[source]);
                break;
            case Kind::scan:
            case Kind::exscan: return reduction_of(call_.kind == Kind::scan ? rank + 1 : rank);
            default:
                const auto first = reduction_of(size_).begin() +
                                   (words_in(rank) > words_out(rank) && call_.kind != Kind::reduce ? starts_[rank] : 0);
                words.assign(first, first + words_out(rank));
        }
        return words;
    }

private:
    Count total() const { return starts_.back(); }

    const std::vector<Word>& reduction_of(int ranks) {
        for (; reduced_ < ranks; ++reduced_) {
            reduction_.resize(words_in(0));
            for (Count index = 0; index < std::ssize(reduction_); ++index) {
                Word& word = reduction_[index];
                const Word operand = input(reduced_, index);
                word = reduced_ == 0 ? operand : call_.commutes ? word + operand : compose(word, operand);
            }
        }
        return reduction_;
    }

    const Call& call_;
    int size_;
    Count words_;
    std::vector<Count> counts_;
    std::vector<Aint> starts_;
    std::vector<Word> reduction_;  // of the first ranks
    int reduced_ = 0;
};

Datatype& word_type(Count stride) {
    const Locked locked;
    static Datatype& word = predefined(Predefined::uint32_t);
    static const auto& spaced = *new Ref(make_resized(word, 0, 2 * word_bytes));
    spaced->commit();
    return stride == 1 ? word : *spaced;
}

}  // namespace

std::string name_of(Kind kind) {
    const std::string text = coll::describe({kind, coll::Form::blocking});
    return text.substr(text.find('_') + 1);
}

Counts count(const Cluster& cluster, const Call& call) {
    const Model model(call, cluster.size());
    Datatype& type = word_type(1);
    return simulate(cluster, Payloads::dropped, [&](Context& context) {
        return model.describe(context, phantom_buffer(), phantom_buffer() + (Count{1} << 39), type);
    });
}

Counts check(const Cluster& cluster, const Call& call) {
    Model model(call, cluster.size());
    const auto stride_of = [&](int rank) { return call.has_gaps && rank % 2 == 1 ? 2 : 1; };
    const std::array types{&word_type(1), &word_type(2)};
    std::vector<std::vector<Word>> in(cluster.size()), out(cluster.size());
    for (int rank = 0; rank < cluster.size(); ++rank) {
        const std::optional<Count> place = model.input_in_place(rank);
        const Count stride = stride_of(rank), words = model.words_in(rank);
        in[rank].resize(place ? 0 : words * stride + 1);
        out[rank].resize(std::max(model.words_out(rank), place ? words : 0) * stride + 1, untouched);
        for (Count index = 0; index < words; ++index)
            (place ? out : in)[rank][(place.value_or(0) + index) * stride] = input(rank, index);
    }
    const Counts counts = simulate(cluster, Payloads::moved, [&](Context& context) {
        const int rank = context.rank();
        return model.describe(context, in[rank].data(), out[rank].data(), *types[stride_of(rank) - 1]);
    });
    for (int rank = 0; rank < cluster.size(); ++rank) {
        const std::vector<Word> right = model.expected(rank);
        const Count stride = stride_of(rank), size = std::ssize(out[rank]);
        for (Count index = 0; index < size; ++index) {
            const bool is_result = index % stride == 0 && index / stride < std::ssize(right);
            const bool may_be_input = call.in_place && index % stride == 0 && index + 1 < size;
            if (is_result ? out[rank][index] != right[index / stride] : !may_be_input && out[rank][index] != untouched)
                throw std::runtime_error(fmt::format("word {} of rank {} is wrong", index, rank));
        }
    }
    return counts;
}

}  // namespace scale
