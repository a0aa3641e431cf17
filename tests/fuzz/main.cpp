// usage: fuzz_parsers  a few thousand mutations of each target's seeds, always the same
//        fuzz_parsers TARGET CORPUS [LIBFUZZER OPTION...]   in a build with TERN_LIBFUZZER
#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/error.hpp"
#include "target.hpp"

namespace tern::fuzz {
namespace {

const Target* const targets[] = {&command_line, &host_file, &elf_file, &launcher_message,
                                 &pmi_line,     &frame,     &packets,  &datatype};

bool accepts(const Target& target, std::string_view input) try {
    target.parse(input);
    return true;
} catch (const Error& error) {
    require(*error.what() != '\0', "a refusal gives no cause");
    return false;
}

void mutate(std::string& input) {
    constexpr std::int64_t extremes[] = {0, 1, -1, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, INT64_MAX / 2};
    const std::size_t at = random() % (input.size() + 1), length = random() % 16;
    switch (random() % 4) {
        case 0: input.replace(at, 1, 1, static_cast<char>(random())); break;
        case 1: input.erase(at, length); break;
        case 2: input.insert(at, input.substr(random() % (input.size() + 1), length)); break;
        default: input.replace(at / 8 * 8, 8, reinterpret_cast<const char*>(&extremes[length / 2]), 8);
    }
}

void run_briefly(const Target& target) {
    constexpr int runs = 2000;
    const Inputs seeds = target.seeds();
    for (const std::string& seed : seeds) target.parse(seed);
    int accepted = 0;
    srandom(1);
    for (int run = 0; run < runs; ++run) {
        std::string input = seeds[run % seeds.size()];
        for (long changes = 1 + random() % 3; changes > 0; --changes) mutate(input);
        accepted += accepts(target, input) ? 1 : 0;
    }
    std::printf("%s: %d of %d inputs accepted\n", target.name.data(), accepted, runs);
}

#ifdef TERN_LIBFUZZER
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*test)(const std::uint8_t*, std::size_t));

int run_libfuzzer(int argc, char** argv) {
    static const auto* chosen = std::find_if(std::begin(targets), std::end(targets),
                                             [&](const Target* target) { return target->name == argv[0]; });
    require(chosen != std::end(targets) && argc > 1, "usage: fuzz_parsers TARGET CORPUS [LIBFUZZER OPTION...]");
    int number = 0;
    for (const std::string& seed : (*chosen)->seeds()) {
        std::FILE* file = std::fopen(fmt::format("{}/seed-{}", argv[1], ++number).c_str(), "w");
        if (!file) break;  // it is an input to be run again, not a corpus
        std::fwrite(seed.data(), 1, seed.size(), file);
        std::fclose(file);
    }
    return LLVMFuzzerRunDriver(&argc, &argv, [](const std::uint8_t* data, std::size_t size) {
        accepts(**chosen, {reinterpret_cast<const char*>(data), size});
        return 0;
    });
}
#endif

}  // namespace
}  // namespace tern::fuzz

// mpiexec's objects bring a main() of their own, so the linker starts the program here.
extern "C" int __wrap_main([[maybe_unused]] int argc, [[maybe_unused]] char** argv) {
    setenv("TERN_INTERFACE", "lo", 1);
#ifdef TERN_LIBFUZZER
    if (argc > 1) return tern::fuzz::run_libfuzzer(argc - 1, argv + 1);
#endif
    for (const tern::fuzz::Target* target : tern::fuzz::targets) tern::fuzz::run_briefly(*target);
    return 0;
}
