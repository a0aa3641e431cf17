#include "kinds/generalized.hpp"

#include "kinds/status.hpp"

namespace tern::binding {
namespace {

struct Generalized final : Operation {
    void report(Request& request) override {
        MPI_Status status{};
        Statuses(&status, 1, "status").set(0, {});
        const int code = call(query, &status);
        request.status = read_status(&status);
        check_callback(code, "the request's query function");
    }

    void cancel(Request& request) override {
        int complete = !request.active();
        check_callback(language == Language::c ? call(on_cancel, complete) : call_fortran(on_cancel, &complete),
                       "the request's cancel function");
    }

    // The free function runs when the program has both completed the request and let go of it.
    void dismiss(Request& request) override {
        dismissed = true;
        if (!request.active()) check_callback(call(free), "the request's free function");
    }

    template <class Function, class... Arguments>
    int call(Function* function, Arguments... arguments) {
        if (language == Language::fortran) return call_fortran(function, arguments...);
        const Unlocked unlocked;
        return function ? function(state, arguments...) : MPI_SUCCESS;
    }

    template <class Function, class... Arguments>
    int call_fortran(Function* function, Arguments... arguments) {
        using Subroutine = void(void**, Arguments..., int*);
        int code = MPI_SUCCESS;
        void* const before = state;
        const Unlocked unlocked;
        reinterpret_cast<Subroutine*>(reinterpret_cast<void (*)()>(function))(&state, arguments..., &code);
        if (state != before) *fortran_variable = state;
        return code;
    }

    Language language;
    MPI_Grequest_query_function* query;
    MPI_Grequest_free_function* free;
    MPI_Grequest_cancel_function* on_cancel;
    void* state;
    // Other libraries hand this variable itself to the callbacks, and some programs look for their changes in it.
    void** fortran_variable = nullptr;
    bool dismissed = false;
};

}  // namespace

Request& start_generalized(Language language, MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                           MPI_Grequest_cancel_function* cancel, void* state) {
    auto operation = std::make_unique<Generalized>();
    operation->language = language;
    operation->query = query;
    operation->free = free;
    operation->on_cancel = cancel;
    if (language == Language::fortran) operation->fortran_variable = static_cast<void**>(state);
    operation->state = language == Language::fortran ? *operation->fortran_variable : state;
    Request& request = Request::create(Phase::running);
    request.set_operation(std::move(operation));
    return request;
}

void complete_generalized(Request& request) {
    auto* operation = dynamic_cast<Generalized*>(request.operation.get());
    if (!operation || !request.active()) fail(ErrorClass::request, "the request is no pending generalised request");
    const int code = operation->dismissed ? operation->call(operation->free) : MPI_SUCCESS;
    request.complete();
    check_callback(code, "the request's free function");
}

}  // namespace tern::binding
