// Starting the interface, control variables, enumerations and categories.
#include <set>

#include "tool/interface.hpp"

namespace {

// Runs before main(), and so before MPI_Init.
const int result_of_early_write = [] {
    constexpr int report = 1;
    int provided = 0, index = 0, count = 0;
    MPI_T_cvar_handle handle;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_cvar_get_index("TERN_DEADLOCK", &index);
    MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count);
    constexpr int no_choice = 3;
    const int result =
        MPI_T_cvar_write(handle, &no_choice) == MPI_T_ERR_INVALID ? MPI_T_cvar_write(handle, &report) : -1;
    MPI_T_finalize();
    return result;
}();

TEST(ToolInterface, NestsAndForgetsItsHandles) {
    int number = 0;
    EXPECT_EQ(MPI_T_cvar_get_num(&number), MPI_T_ERR_NOT_INITIALIZED);
    EXPECT_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
    MPI_T_finalize();
    MPI_T_cvar_handle handle;
    EXPECT_OK(MPI_T_cvar_handle_alloc(0, nullptr, &handle, &number));
    EXPECT_EQ(MPI_T_cvar_get_num(nullptr), MPI_T_ERR_INVALID);
    MPI_T_finalize();
    MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
    EXPECT_EQ(MPI_T_cvar_read(handle, &number), MPI_T_ERR_INVALID_HANDLE);
    MPI_T_finalize();
}

TEST_F(Tool, ASettingIsWrittenBeforeMpiStartsAndNotAfter) {
    EXPECT_OK(result_of_early_write);
    int index = 0, count = 0, value = 0, bind = 0, scope = 0, verbosity = 0;
    MPI_Datatype type;
    MPI_T_enum choices;
    Text name, help, item;
    EXPECT_OK(MPI_T_cvar_get_index("TERN_DEADLOCK", &index));
    EXPECT_OK(MPI_T_cvar_get_info(index, name.text, &name.length, &verbosity, &type, &choices, help.text, &help.length,
                                  &bind, &scope));
    EXPECT_STREQ(name.text, "TERN_DEADLOCK");
    EXPECT_TRUE(type == MPI_INT && bind == MPI_T_BIND_NO_OBJECT && scope == MPI_T_SCOPE_ALL_EQ &&
                verbosity == MPI_T_VERBOSITY_USER_BASIC && help.length > 1);

    MPI_T_cvar_handle handle;
    EXPECT_OK(MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count));
    EXPECT_OK(MPI_T_cvar_read(handle, &value));
    EXPECT_OK(MPI_T_enum_get_info(choices, &count, nullptr, nullptr));
    EXPECT_EQ(count, 3);
    EXPECT_OK(MPI_T_enum_get_item(choices, value, &value, item.text, &item.length));
    EXPECT_STREQ(item.text, "report");
    EXPECT_EQ(MPI_T_enum_get_item(choices, 3, &value, nullptr, nullptr), MPI_T_ERR_INVALID_INDEX);
    EXPECT_EQ(MPI_T_cvar_write(handle, &value), MPI_T_ERR_CVAR_SET_NOT_NOW);
    EXPECT_OK(MPI_T_cvar_handle_free(&handle));
    EXPECT_EQ(handle, MPI_T_CVAR_HANDLE_NULL);
    EXPECT_EQ(MPI_T_cvar_handle_free(&handle), MPI_T_ERR_INVALID_HANDLE);
}

TEST_F(Tool, ATextSettingIsItsVariable) {
    int index = 0, count = 0;
    MPI_T_cvar_handle handle;
    EXPECT_EQ(MPI_T_cvar_get_index("TERN_NOTHING", &index), MPI_T_ERR_INVALID_NAME);
    MPI_T_cvar_get_index("TERN_INTERFACE", &index);
    MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count);
    std::vector<char> text(count, 'x');
    EXPECT_OK(MPI_T_cvar_read(handle, text.data()));
    const char* variable = std::getenv("TERN_INTERFACE");
    EXPECT_STREQ(text.data(), variable ? variable : "");
}

TEST_F(Tool, StringsAreMeasuredOrCut) {
    const auto ask = [](char* name, int length) {
        EXPECT_OK(MPI_T_category_get_info(0, name, &length, nullptr, nullptr, nullptr, nullptr, nullptr));
        return length;
    };
    char name[] = "-------";
    EXPECT_EQ(ask(nullptr, 99), 5);
    EXPECT_EQ(ask(name, 0), 5);
    EXPECT_STREQ(name, "-------");
    EXPECT_EQ(ask(name, 3), 3);
    EXPECT_EQ(std::string(name, 4), std::string("te\0-", 4));
}

TEST_F(Tool, EverythingIsInOneCategory) {
    int categories = 0;
    MPI_T_category_get_num(&categories);
    std::multiset<int> members[4];
    for (int category = 0; category < categories; ++category) {
        int counts[4], index = -1;
        Text name;
        EXPECT_OK(MPI_T_category_get_info(category, name.text, &name.length, nullptr, nullptr, &counts[0], &counts[1],
                                          &counts[3]));
        EXPECT_OK(MPI_T_category_get_num_events(category, &counts[2]));
        EXPECT_OK(MPI_T_category_get_index(name.text, &index));
        EXPECT_EQ(index, category);
        int kind = 0;
        for (const auto list : {MPI_T_category_get_cvars, MPI_T_category_get_pvars, MPI_T_category_get_events,
                                MPI_T_category_get_categories}) {
            std::vector<int> indices(counts[kind]);
            EXPECT_OK(list(category, counts[kind], indices.data()));
            members[kind++].insert(indices.begin(), indices.end());
        }
    }
    members[3].insert(0);
    int kind = 0, count = 0;
    for (const auto get_number :
         {MPI_T_cvar_get_num, MPI_T_pvar_get_num, MPI_T_event_get_num, MPI_T_category_get_num}) {
        EXPECT_OK(get_number(&count));
        EXPECT_EQ(std::vector(members[kind].begin(), members[kind].end()), test::sequence(count));
        ++kind;
    }
    EXPECT_EQ(MPI_T_category_get_num_events(categories, &count), MPI_T_ERR_INVALID_INDEX);
}

}  // namespace
