#include "comm/members.hpp"

namespace test {
namespace {

std::string name_of(MPI_Comm comm) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = -1;
    MPI_Comm_get_name(comm, name, &length);
    EXPECT_EQ(name[length], '\0');
    return {name, name + length};
}

TEST(Name, IsSetButNotInherited) {
    EXPECT_EQ(name_of(MPI_COMM_WORLD), "MPI_COMM_WORLD");
    EXPECT_EQ(name_of(MPI_COMM_SELF), "MPI_COMM_SELF");
    EXPECT_EQ(name_of(MPI_COMM_NULL), "MPI_COMM_NULL");
    Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy.handle);
    EXPECT_EQ(name_of(copy.handle), "");
    MPI_Comm_set_name(copy.handle, " two words  ");
    EXPECT_EQ(name_of(copy.handle), " two words");
    MPI_Comm_set_name(copy.handle, std::string(1000, 'x').c_str());
    EXPECT_EQ(name_of(copy.handle), std::string(MPI_MAX_OBJECT_NAME - 1, 'x'));
}

std::string hint_of(MPI_Comm comm, const char* key) {
    Info used;
    MPI_Comm_get_info(comm, &used.handle);
    return used[key];
}

TEST(Hints, ComeOnlyFromTheInfoThatIsGiven) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "mpi_assert_exact_length", "perhaps");
    MPI_Info_set(info, "colour", "red");
    Comm hinted, late, plain;
    MPI_Request request;
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &hinted.handle);
    MPI_Comm_idup_with_info(MPI_COMM_WORLD, info, &late.handle, &request);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "false");
    MPI_Info_set(info, "mpi_assert_no_any_source", "true");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (MPI_Comm comm : {hinted.handle, late.handle}) {
        EXPECT_EQ(hint_of(comm, "mpi_assert_no_any_tag"), "true");
        EXPECT_EQ(hint_of(comm, "mpi_assert_no_any_source"), "false");
        EXPECT_EQ(hint_of(comm, "mpi_assert_exact_length"), "false");
        EXPECT_EQ(hint_of(comm, "colour"), "absent");
    }
    MPI_Comm_dup(hinted.handle, &plain.handle);
    EXPECT_EQ(hint_of(plain.handle, "mpi_assert_no_any_tag"), "false");

    MPI_Comm_set_info(hinted.handle, info);
    EXPECT_EQ(hint_of(hinted.handle, "mpi_assert_no_any_tag"), "false");
    EXPECT_EQ(hint_of(hinted.handle, "mpi_assert_no_any_source"), "true");
    MPI_Info_free(&info);
}

bool has_attribute(MPI_Comm comm, int keyval) {
    void* value = nullptr;
    int found = 0;
    MPI_Comm_get_attr(comm, keyval, &value, &found);
    return found;
}

TEST(Inheritance, OnlyDuplicatesCopyAttributesButAllKeepTheErrorHandler) {
    const auto count_deletion = [](MPI_Comm, int, void* count, void*) -> int {
        ++*static_cast<int*>(count);
        return MPI_SUCCESS;
    };
    int keyval = 0, deletions = 0;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, count_deletion, &keyval, nullptr);
    {
        Comm parent, copy, late_copy, part;
        MPI_Request request;
        MPI_Comm_dup(MPI_COMM_WORLD, &parent.handle);
        MPI_Comm_set_errhandler(parent.handle, MPI_ERRORS_RETURN);
        MPI_Comm_set_attr(parent.handle, keyval, &deletions);
        MPI_Comm_dup(parent.handle, &copy.handle);
        MPI_Comm_split(parent.handle, 0, 0, &part.handle);
        MPI_Comm_idup(parent.handle, &late_copy.handle, &request);
        MPI_Comm_delete_attr(parent.handle, keyval);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT_TRUE(has_attribute(copy.handle, keyval));
        EXPECT_TRUE(has_attribute(late_copy.handle, keyval));
        EXPECT_FALSE(has_attribute(part.handle, keyval));
        for (MPI_Comm comm : {copy.handle, late_copy.handle, part.handle})
            EXPECT_ERROR(MPI_Send(nullptr, 0, MPI_INT, size, 0, comm), MPI_ERR_RANK);
    }
    EXPECT_EQ(deletions, 3);
    MPI_Comm_free_keyval(&keyval);
}

}  // namespace
}  // namespace test
