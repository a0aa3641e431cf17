/* Programs built with a peer's C++ wrapper load its library of C++ bindings, but import nothing from it. */
