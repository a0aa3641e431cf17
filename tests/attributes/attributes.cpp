// Attributes and keyvals. Values here are small numbers that pose as pointers.
#include <climits>
#include <optional>

#include "support/test.hpp"

namespace {

using Values = std::vector<MPI_Aint>;

void* as_pointer(MPI_Aint value) { return reinterpret_cast<void*>(value); }

constexpr MPI_Aint refused = 13;  // both callbacks fail on this value

template <class Handle>
int copy_plus_one(Handle /*owner*/, int /*keyval*/, void* /*state*/, void* in, void* out, int* flag) {
    *static_cast<MPI_Aint*>(out) = reinterpret_cast<MPI_Aint>(in) + 1;
    *flag = 1;
    return in == as_pointer(refused) ? MPI_ERR_NAME : MPI_SUCCESS;
}

template <class Handle>
int note_deletion(Handle /*owner*/, int /*keyval*/, void* value, void* deleted) {
    Values& values = *static_cast<Values*>(deleted);
    values.push_back(reinterpret_cast<MPI_Aint>(value));
    const bool first_try = values.size() < 2 || values[values.size() - 2] != refused;
    return value == as_pointer(refused) && first_try ? MPI_ERR_PORT : MPI_SUCCESS;
}

template <class Handle>
std::optional<MPI_Aint> read(int (*get)(Handle, int, void*, int*), Handle owner, int keyval) {
    MPI_Aint value = -1;
    int found = 0;
    get(owner, keyval, &value, &found);
    return found ? std::optional(value) : std::nullopt;
}

class Attributes : public testing::Test {
protected:
    Attributes() {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int& key : keys) MPI_Comm_create_keyval(copy_plus_one, note_deletion, &key, &deleted);
    }
    ~Attributes() override {
        if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
        for (int& key : keys) {
            if (key != MPI_KEYVAL_INVALID) MPI_Comm_free_keyval(&key);
        }
    }

    void set(int key, MPI_Aint value) { MPI_Comm_set_attr(comm, key, as_pointer(value)); }
    std::optional<MPI_Aint> get(int key) { return read(MPI_Comm_get_attr, comm, key); }

    test::ReturnErrors returning;
    MPI_Comm comm = MPI_COMM_NULL;
    int keys[3] = {};
    Values deleted;
};

TEST_F(Attributes, AreSetReplacedAndDeleted) {
    EXPECT_EQ(get(keys[0]), std::nullopt);
    set(keys[0], 1);
    set(keys[0], 2);
    EXPECT_EQ(get(keys[0]), 2);
    EXPECT_EQ(deleted, Values{1});
    MPI_Comm_delete_attr(comm, keys[0]);
    EXPECT_EQ(get(keys[0]), std::nullopt);
    EXPECT_EQ(deleted, (Values{1, 2}));
}

TEST_F(Attributes, AreCopiedAndThenDeletedNewestFirst) {
    set(keys[1], 10);
    set(keys[0], 20);
    set(keys[2], 30);
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(comm, &copy);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    EXPECT_EQ(deleted, (Values{31, 21, 11, 30, 20, 10}));
}

TEST_F(Attributes, OutliveTheirKeyval) {
    set(keys[0], 5);
    int stale = keys[0];
    MPI_Comm_free_keyval(&keys[0]);
    EXPECT_EQ(keys[0], MPI_KEYVAL_INVALID);
    int copy = stale;
    EXPECT_EQ(MPI_Comm_free_keyval(&copy), MPI_SUCCESS);  // harmless while an attribute keeps it alive
    MPI_Comm_free(&comm);
    EXPECT_EQ(deleted, Values{5});
    EXPECT_ERROR(MPI_Comm_free_keyval(&stale), MPI_ERR_KEYVAL);
}

TEST_F(Attributes, AFailedCallbackFailsTheCall) {
    set(keys[0], 1);
    set(keys[1], refused);
    MPI_Comm copy = MPI_COMM_NULL;
    EXPECT_ERROR(MPI_Comm_dup(comm, &copy), MPI_ERR_NAME);
    EXPECT_EQ(deleted, Values{2});
    EXPECT_ERROR(MPI_Comm_free(&comm), MPI_ERR_PORT);
    EXPECT_EQ(get(keys[1]), refused);
}

TEST_F(Attributes, PredefinedCallbacksCopyOrDrop) {
    int kept = 0;
    int dropped = 0;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &kept, nullptr);
    MPI_Keyval_create(MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN, &dropped, nullptr);
    set(kept, 7);
    MPI_Attr_put(comm, dropped, as_pointer(8));
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(comm, &copy);
    EXPECT_EQ(read(MPI_Attr_get, copy, kept), 7);
    EXPECT_EQ(read(MPI_Attr_get, copy, dropped), std::nullopt);
    EXPECT_EQ(get(dropped), 8);
    MPI_Attr_delete(comm, dropped);
    EXPECT_EQ(get(dropped), std::nullopt);
    MPI_Comm_free(&copy);
    MPI_Comm_free_keyval(&kept);
    MPI_Keyval_free(&dropped);
}

TEST_F(Attributes, ACallbackMayUseTheSameObject) {
    const auto delete_other = [](MPI_Comm owner, int keyval, void*, void* other) {
        MPI_Comm_free_keyval(&keyval);
        return MPI_Comm_delete_attr(owner, *static_cast<int*>(other));
    };
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_other, &key, &keys[0]);
    set(keys[0], 4);
    set(key, 0);
    EXPECT_EQ(MPI_Comm_free(&comm), MPI_SUCCESS);
    EXPECT_EQ(deleted, Values{4});
}

TEST_F(Attributes, OfDatatypesHaveTheirOwnKeyvals) {
    int key = 0;
    MPI_Type_create_keyval(copy_plus_one, note_deletion, &key, &deleted);
    EXPECT_ERROR(MPI_Comm_set_attr(comm, key, nullptr), MPI_ERR_KEYVAL);
    EXPECT_ERROR(MPI_Type_set_attr(MPI_INT, keys[0], nullptr), MPI_ERR_KEYVAL);
    MPI_Type_set_attr(MPI_INT, key, as_pointer(40));
    MPI_Datatype copy = MPI_DATATYPE_NULL;
    MPI_Type_dup(MPI_INT, &copy);
    EXPECT_EQ(read(MPI_Type_get_attr, copy, key), 41);
    MPI_Type_free(&copy);
    MPI_Type_delete_attr(MPI_INT, key);
    EXPECT_EQ(deleted, (Values{41, 40}));
    MPI_Type_free_keyval(&key);
}

TEST_F(Attributes, PredefinedOnesAreReadOnly) {
    const auto number = [&](int key) { return *static_cast<int*>(as_pointer(get(key).value_or(0))); };
    EXPECT_EQ(number(MPI_TAG_UB), INT_MAX);
    EXPECT_EQ(number(MPI_HOST), MPI_PROC_NULL);
    EXPECT_EQ(number(MPI_IO), MPI_ANY_SOURCE);
    EXPECT_EQ(number(MPI_WTIME_IS_GLOBAL), 0);
    EXPECT_EQ(number(MPI_APPNUM), 0);
    EXPECT_GE(number(MPI_UNIVERSE_SIZE), test::size);
    int key = MPI_TAG_UB;
    EXPECT_ERROR(MPI_Comm_set_attr(comm, key, nullptr), MPI_ERR_KEYVAL);
    EXPECT_ERROR(MPI_Comm_delete_attr(comm, key), MPI_ERR_KEYVAL);
    EXPECT_ERROR(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
    EXPECT_ERROR(MPI_Comm_set_attr(comm, MPI_KEYVAL_INVALID, nullptr), MPI_ERR_KEYVAL);
}

}  // namespace
