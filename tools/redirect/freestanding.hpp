// The little that the audit library needs of a C library. Loading a second libc would cost every process time and
// memory.
#pragma once

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/syscall.h>

namespace tern::redirect {

// Gives the negated errno on failure.
template <class A = long, class B = long, class C = long, class D = long>
long system_call(long number, A a = 0, B b = 0, C c = 0, D d = 0) {
#if defined(__x86_64__)
    register D fourth asm("r10") = d;
    asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
    return number;
#else
    register long call asm("x8") = number;
    register long result asm("x0") = (long)a;
    register B second asm("x1") = b;
    register C third asm("x2") = c;
    register D fourth asm("x3") = d;
    asm volatile("svc 0" : "+r"(result) : "r"(call), "r"(second), "r"(third), "r"(fourth) : "memory");
    return result;
#endif
}

// What follows `prefix`, or null if the text does not begin with it.
inline const char* after(const char* prefix, const char* text) {
    for (; *prefix; ++prefix, ++text) {
        if (*prefix != *text) return nullptr;
    }
    return text;
}

inline const char* base_name(const char* path) {
    const char* name = path;
    for (; *path; ++path) {
        if (*path == '/') name = path + 1;
    }
    return name;
}

// Text of a bounded length. It has no constructor, so that a static one costs nothing until it is used.
class Text {
public:
    Text& clear() { return truncate(0); }
    Text& truncate(long length) {
        length_ = length;
        letters_[length_] = '\0';
        return *this;
    }

    // Up to the end of `text` or to the letter `stop`.
    Text& append(const char* text, char stop = '\0') {
        for (; *text && *text != stop && length_ + 1 < PATH_MAX; ++text) letters_[length_++] = *text;
        return truncate(length_);
    }

    Text& append_number(unsigned long number) {
        if (number >= 10) append_number(number / 10);
        const char digit[] = {static_cast<char>('0' + number % 10), '\0'};
        return append(digit);
    }

    // Becomes the target of a symbolic link, or empty.
    Text& read_link(const char* path) {
        const long length = system_call(SYS_readlinkat, AT_FDCWD, path, &letters_[0], PATH_MAX - 1L);
        return truncate(length < 0 ? 0 : length);
    }

    char* get() { return letters_; }

private:
    long length_;
    char letters_[PATH_MAX];
};

}  // namespace tern::redirect
