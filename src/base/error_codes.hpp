// The classes, codes and strings of errors, predefined or added by the program.
// The code that a call returns is its class. The string of a class is the message of its latest error.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace tern {

// Added classes and codes are numbered from 0, and follow the predefined ones.
constexpr ErrorClass added_code(int number) {
    return static_cast<ErrorClass>(static_cast<int>(ErrorClass::last_predefined) + 1 + number);
}
// Negative for a predefined class.
constexpr int number_of_added(ErrorClass code) { return static_cast<int>(code) - static_cast<int>(added_code(0)); }

bool is_error_code(ErrorClass code);
ErrorClass class_of(ErrorClass code);
std::string error_string(ErrorClass code);

void remember_error(ErrorClass error_class, std::string message);

ErrorClass add_error_class();
ErrorClass add_error_code(ErrorClass error_class);
void add_error_string(ErrorClass code, std::string_view text);
void remove_error_class(ErrorClass error_class);
void remove_error_code(ErrorClass code);
void remove_error_string(ErrorClass code);

// How many numbers there are up to that of the last added class or code that still exists.
int added_code_count();

}  // namespace tern
