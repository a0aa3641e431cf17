// Blank-padded strings, and arrays of them. Like those of arguments.hpp, the classes are temporaries in a call.
#pragma once

#include <string>
#include <vector>

namespace tern::fortran {

enum class Trim { end, both };

class InString {
public:
    InString(const char* text, std::size_t length, Trim trim);
    ~InString();
    operator const char*() const { return text_.c_str(); }

private:
    std::string text_;
};

// Leaves the variable alone if the call stores nothing.
class OutString {
public:
    OutString(char* variable, std::size_t length);
    ~OutString();
    operator char*() { return text_.data(); }

private:
    char* variable_;
    std::size_t length_;
    std::string text_;
};

// The room in a string, and then its length. Only C counts the terminating null character.
class StringSize {
public:
    explicit StringSize(int* variable) : variable_(variable), size_(*variable > 0 ? *variable + 1U : *variable) {}
    ~StringSize() { *variable_ = size_ > 0 ? size_ - 1 : size_; }
    operator int*() { return &size_; }

private:
    int* variable_;
    int size_;
};

// Trimmed strings, as an array of pointers that ends in a null one.
class Words {
public:
    Words(const char* first, std::size_t length, int count, std::size_t stride = 1);
    // None for a null pointer or MPI_ARGV_NULL.
    static Words until_blank(const char* first, std::size_t length, std::size_t stride = 1);
    operator char**() { return pointers_.data(); }

private:
    std::vector<std::string> words_;
    std::vector<char*> pointers_;
};

// Each row of a matrix holds the arguments of one command.
class ArgumentLists {
public:
    ArgumentLists(const char* matrix, std::size_t length, int rows);
    operator char***() { return pointers_.empty() ? nullptr : pointers_.data(); }

private:
    std::vector<Words> lists_;
    std::vector<char**> pointers_;
};

}  // namespace tern::fortran
