// A thread that sleeps until a timer runs out or a descriptor becomes readable, and then calls back.
// Setting either does not wake it, so it costs nothing until it is needed. It takes no signals.
#pragma once

#include <pthread.h>

#include "base/descriptor.hpp"
#include "base/system.hpp"

namespace tern::transport::fabric {

class Watcher {
public:
    class Client {
    public:
        virtual void timer_ran_out() = 0;
        virtual void became_readable() = 0;

    protected:
        ~Client() = default;
    };

    explicit Watcher(Client& client);

    // The thread runs until the process exits. A process can start only one.
    void start();

    // Replaces any earlier setting.
    void set_timer(Nanoseconds delay);
    void watch_once(int descriptor);

private:
    void run();
    static void stop_at_exit();

    Client& client_;
    Descriptor events_;
    Descriptor timer_;
    Descriptor stop_signal_;
    pthread_t thread_{};
    pid_t process_ = 0;
};

}  // namespace tern::transport::fabric
