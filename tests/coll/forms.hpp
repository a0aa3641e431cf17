// Runs a collective in each of its six forms, on communicators of several shapes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "support/test.hpp"

namespace test {

using Ints = std::vector<int>;

inline constexpr int untouched = -7;

struct Form {
    enum { blocking, nonblocking, persistent } mode;
    bool large;
};

inline constexpr Form forms[] = {{Form::blocking, false}, {Form::nonblocking, false}, {Form::persistent, false},
                                 {Form::blocking, true},  {Form::nonblocking, true},  {Form::persistent, true}};

// An array argument for either width of integer. It is wiped once the call has returned.
class Array {
public:
    explicit Array(const Ints& values) : narrow_(values), wide_(values.begin(), values.end()) {}
    ~Array() {
        std::fill(narrow_.begin(), narrow_.end(), -1);
        std::fill(wide_.begin(), wide_.end(), -1);
    }

    template <class Integer>
    operator const Integer*() const {
        if constexpr (sizeof(Integer) == sizeof(int))
            return narrow_.data();
        else
            return reinterpret_cast<const Integer*>(wide_.data());
    }

private:
    Ints narrow_;
    std::vector<std::int64_t> wide_;
};

// A persistent request runs twice, with `result` put back in between.
template <class Result>
void complete(Form form, MPI_Request request, Result& result) {
    if (form.mode != Form::persistent) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return;
    }
    const Result before = result;
    for (int round = 0; round < 2; ++round) {
        std::copy(before.begin(), before.end(), result.begin());
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

#define COLLECTIVE(form, result, Name, name, ...)                                                       \
    do {                                                                                                \
        MPI_Request request = MPI_REQUEST_NULL;                                                         \
        if ((form).mode == test::Form::blocking)                                                        \
            (form).large ? MPI_##Name##_c(__VA_ARGS__) : MPI_##Name(__VA_ARGS__);                       \
        else if ((form).mode == test::Form::nonblocking)                                                \
            (form).large ? MPI_I##name##_c(__VA_ARGS__, &request) : MPI_I##name(__VA_ARGS__, &request); \
        else if ((form).large)                                                                          \
            MPI_##Name##_init_c(__VA_ARGS__, MPI_INFO_NULL, &request);                                  \
        else                                                                                            \
            MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &request);                                    \
        test::complete(form, request, result);                                                          \
    } while (false)

// What rank `from` gives to rank `to`.
inline Ints message(int from, int to, int count) { return sequence(count, from * 1000003 + to * 10007); }

// Items of one int, each followed by `gap` ints that no call may touch.
class Spacing {
public:
    explicit Spacing(int gap) : stride_(gap + 1) {
        if (gap == 0) return;
        MPI_Type_create_resized(MPI_INT, 0, stride_ * static_cast<MPI_Aint>(sizeof(int)), &type);
        MPI_Type_commit(&type);
    }
    ~Spacing() {
        if (type != MPI_INT) MPI_Type_free(&type);
    }
    Spacing(const Spacing&) = delete;

    Ints blank(int items) const { return Ints(items * stride_ + 1, untouched); }
    void put(Ints& buffer, int first_item, const Ints& values) const {
        int* place = buffer.data() + first_item * stride_;
        for (const int *value = values.data(), *end = value + values.size(); value != end; place += stride_)
            *place = *value++;
    }
    Ints holding(const Ints& values) const {
        Ints buffer = blank(static_cast<int>(values.size()));
        put(buffer, 0, values);
        return buffer;
    }
    int item_bytes() const { return stride_ * static_cast<int>(sizeof(int)); }

    MPI_Datatype type = MPI_INT;

private:
    int stride_;
};

// Where a buffer's blocks lie, in items.
struct Blocks {
    Ints counts, starts;
    int end = 0;

    // Scattered blocks come in reverse order, an item apart.
    Blocks(int blocks, const std::function<int(int)>& count_of, bool scattered) : counts(blocks), starts(blocks) {
        for (int i = 0; i < blocks; ++i) {
            const int block = scattered ? blocks - 1 - i : i;
            counts[block] = count_of(block);
            starts[block] = end;
            end += counts[block] + scattered;
        }
    }

    Ints filled(const Spacing& spacing, const std::function<Ints(int)>& values_of) const {
        Ints buffer = spacing.blank(end);
        for (std::size_t i = 0; i < counts.size(); ++i) spacing.put(buffer, starts[i], values_of(static_cast<int>(i)));
        return buffer;
    }
};

// One seeded case. All ranks draw the same values, but for the spacings.
struct Trial {
    MPI_Comm comm;
    Form form;
    int count;
    int seed;
    bool inter;
    bool in_place;
    bool varying;    // use the v form
    bool scattered;  // its blocks
    int rank, size;
    int peers;  // the size of the remote group, if there is one
    int root;   // as this rank passes it
    Spacing out, in;
    const Spacing& same;  // equal on all ranks

    bool is_root() const { return inter ? root == MPI_ROOT : root == rank; }
    bool serves_root() const { return !inter || (root != MPI_ROOT && root != MPI_PROC_NULL); }

    // Symmetric, and often zero.
    int count_between(int one, int other) const { return varying ? count * ((one + other + seed) % 3) / 2 : count; }
    int count_of(int member) const { return count_between(member, 0); }
    Blocks blocks(const std::function<int(int)>& counts) const { return {peers, counts, varying && scattered}; }
};

// Runs `body` for each of the rising counts, within and between groups: small ones in every form, and large ones in
// two unless the job is large too.
void for_each_trial(const Ints& counts, const std::function<void(const Trial&)>& body);

}  // namespace test

#define EXPECT_SAME(actual, expected) EXPECT_TRUE((actual) == (expected)) << "on rank " << test::rank
