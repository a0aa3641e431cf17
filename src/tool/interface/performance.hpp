// Performance variables: the queues, the traffic, the time in calls and the memory ledger.
// Nothing is counted until a handle is allocated. A procedure gets its two variables when a call of it has been
// counted.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "datatype/predefined.hpp"
#include "tool/interface/categories.hpp"
#include "tool/interface/handles.hpp"

namespace tern::tool {

enum class VariableClass {
    state,
    level,
    size,
    percentage,
    high_watermark,
    low_watermark,
    counter,
    aggregate,
    timer,
    generic
};

struct PerformanceVariable {
    std::string name;
    std::string help;
    Category category;
    VariableClass variable_class;
    std::function<Count()> current;  // of a watermark, its level; of a timer, in nanoseconds

    // Only levels are. The others can be started, stopped, reset and written.
    bool is_continuous() const { return variable_class == VariableClass::level; }
    Predefined type() const {
        return variable_class == VariableClass::timer ? Predefined::double_ : Predefined::unsigned_long_long;
    }
};

const std::deque<PerformanceVariable>& performance_variables();
int index_of_variable(std::string_view name, VariableClass variable_class);

// What one handle has measured.
class Measurement {
public:
    explicit Measurement(const PerformanceVariable& variable);

    void start();
    void stop();
    void reset();
    void read(void* to) const;
    void write(const void* from);
    void read_and_reset(void* to);

    bool is_continuous() const { return variable_->is_continuous(); }
    void follow_watermark();

private:
    bool is_watermark() const { return variable_->variable_class == VariableClass::high_watermark; }
    void refuse_if_continuous(ErrorClass error_class) const;
    Count value() const;
    void set(Count value);

    const PerformanceVariable* variable_;
    Count kept_ = 0;
    std::optional<Count> at_start_;  // while it is started
};

class PerformanceSession {
public:
    HandleId open(int index);
    void close(HandleId id);
    Measurement& at(HandleId id);

    // Without a handle, on all for which the action is allowed.
    void apply(std::optional<HandleId> id, void (Measurement::*action)());

private:
    std::map<HandleId, Measurement> measurements_;
};

using PerformanceSessions = Handles<PerformanceSession, ErrorClass::t_invalid_session>;

}  // namespace tern::tool
