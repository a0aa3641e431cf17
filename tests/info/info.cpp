// Info objects.
#include <algorithm>
#include <optional>

#include "support/test.hpp"

namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

std::optional<std::string> value_in(MPI_Info info, const std::string& key) {
    int capacity = 0;
    int found = 0;
    MPI_Info_get_string(info, key.c_str(), &capacity, nullptr, &found);
    if (!found) return {};
    std::string value(capacity - 1, '?');
    MPI_Info_get_string(info, key.c_str(), &capacity, value.data(), &found);
    return value;
}

Entries entries_of(MPI_Info info) {
    int count = 0;
    MPI_Info_get_nkeys(info, &count);
    Entries entries;
    for (int index = 0; index < count; ++index) {
        char key[MPI_MAX_INFO_KEY + 1];
        MPI_Info_get_nthkey(info, index, key);
        entries.emplace_back(key, value_in(info, key).value_or("missing"));
    }
    return entries;
}

class Info : public testing::Test {
protected:
    Info() { MPI_Info_create(&info); }
    ~Info() override { MPI_Info_free(&info); }

    MPI_Info info = MPI_INFO_NULL;
};

TEST_F(Info, FollowsAListThroughRandomChanges) {
    const test::ReturnErrors returning;
    test::Random random(1);
    Entries model;
    for (int step = 0; step < 200; ++step) {
        const std::string key = "key " + std::to_string(random.between(0, 7));
        const auto entry = std::find_if(model.begin(), model.end(), [&](auto& each) { return each.first == key; });
        if (random.one_in(3)) {
            EXPECT_ERROR(MPI_Info_delete(info, key.c_str()), entry == model.end() ? MPI_ERR_INFO_NOKEY : MPI_SUCCESS);
            if (entry != model.end()) model.erase(entry);
        } else {
            const std::string value(random.between(0, 40), static_cast<char>('a' + step % 26));
            MPI_Info_set(info, key.c_str(), value.c_str());
            (entry == model.end() ? model.emplace_back(key, "") : *entry).second = value;
        }
        ASSERT_EQ(entries_of(info), model);
    }
}

TEST_F(Info, ADuplicateIsIndependent) {
    MPI_Info_set(info, "b", "1");
    MPI_Info_set(info, "a", "2");
    MPI_Info copy = MPI_INFO_NULL;
    MPI_Info_dup(info, &copy);
    MPI_Info_set(info, "a", "3");
    EXPECT_EQ(entries_of(copy), (Entries{{"b", "1"}, {"a", "2"}}));
    MPI_Info_free(&copy);
    EXPECT_EQ(copy, MPI_INFO_NULL);
}

TEST_F(Info, AValueIsCutToTheBuffer) {
    MPI_Info_set(info, "key", "abcdef");
    char value[8] = "???????";
    int length = 3;
    int found = 0;
    MPI_Info_get_string(info, "key", &length, value, &found);
    EXPECT_EQ(std::string(value, 4), std::string("ab\0?", 4));
    EXPECT_EQ(length, 7);
    MPI_Info_get(info, "key", 3, value, &found);
    EXPECT_EQ(std::string(value, 5), std::string("abc\0?", 5));
    MPI_Info_get_valuelen(info, "key", &length, &found);
    EXPECT_EQ(length, 6);
}

TEST_F(Info, AMissingKeyChangesOnlyTheFlag) {
    char value[] = "kept";
    int length = 5;
    int found[3] = {1, 1, 1};
    MPI_Info_get_string(info, "key", &length, value, &found[0]);
    MPI_Info_get(info, "key", 4, value, &found[1]);
    MPI_Info_get_valuelen(info, "key", &length, &found[2]);
    EXPECT_EQ(std::count(found, found + 3, 0), 3);
    EXPECT_STREQ(value, "kept");
    EXPECT_EQ(length, 5);
}

TEST_F(Info, LimitsAreChecked) {
    const test::ReturnErrors returning;
    const std::string key(MPI_MAX_INFO_KEY - 1, 'k');
    const std::string value(MPI_MAX_INFO_VAL, 'v');
    EXPECT_EQ(MPI_Info_set(info, key.c_str(), value.c_str()), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Info_set(info, (key + "kk").c_str(), ""), MPI_ERR_INFO_KEY);
    EXPECT_ERROR(MPI_Info_set(info, "", ""), MPI_ERR_INFO_KEY);
    EXPECT_ERROR(MPI_Info_set(info, "key", (value + "v").c_str()), MPI_ERR_INFO_VALUE);
    EXPECT_ERROR(MPI_Info_set(MPI_INFO_NULL, "key", ""), MPI_ERR_INFO);
    EXPECT_EQ(entries_of(info), (Entries{{key, value}}));
    char name[MPI_MAX_INFO_KEY + 1];
    EXPECT_ERROR(MPI_Info_get_nthkey(info, 1, name), MPI_ERR_ARG);
}

TEST(InfoEnv, DescribesTheJob) {
    EXPECT_EQ(value_in(MPI_INFO_ENV, "maxprocs"), std::to_string(test::size));
    EXPECT_EQ(value_in(MPI_INFO_ENV, "command"), program_invocation_name);
    const test::ReturnErrors returning;
    MPI_Info environment = MPI_INFO_ENV;
    EXPECT_ERROR(MPI_Info_free(&environment), MPI_ERR_INFO);
}

TEST(InfoEnv, CanBeMadeForOtherArguments) {
    std::string words[] = {"ocean", "-n", "5"};
    char* arguments[] = {words[0].data(), words[1].data(), words[2].data()};
    MPI_Info made = MPI_INFO_NULL;
    MPI_Info_create_env(3, arguments, &made);
    EXPECT_EQ(value_in(made, "command"), "ocean");
    EXPECT_EQ(value_in(made, "argv"), "-n 5");
    MPI_Info_free(&made);
    MPI_Info_create_env(0, nullptr, &made);
    auto expected = entries_of(MPI_INFO_ENV);
    std::erase_if(expected,
                  [](const auto& entry) { return entry.first == "maxprocs" || entry.first == "thread_level"; });
    EXPECT_EQ(entries_of(made), expected);  // it holds only what is known before MPI_Init
    MPI_Info_free(&made);
}

}  // namespace
