#include "options.hpp"

#include <getopt.h>

#include <cctype>
#include <charconv>
#include <string_view>

namespace bench {

const char* const usage = R"(usage: mpiexec -n RANKS tern-bench [OPTION...] BENCHMARK...
Measures the speed and memory of an MPI, and checks every payload.

  -m, --message-size [MIN:]MAX  sizes in bytes, doubling from MIN to MAX; MIN: leaves MAX as it is
  -M, --mem-limit SIZE          the most memory for a rank's buffers (1G). With no MAX, sizes go as far as it allows
  -i, --iterations COUNT        operations in a sample (as many as take 5 ms)
  -x, --warmup COUNT            operations before the first sample (2)
  -s, --samples COUNT           samples for each size (9, or at least 3 of those that take seconds)
  -d, --device                  put the buffers in the memory of an NVIDIA GPU
  -f, --full                    also show the fastest and slowest sample, and the iterations
      --format table|json|csv   `tern report` plots JSON and CSV files side by side
      --label TEXT              the name of these results in plots (the MPI library's)
  -h, --help                    show this text

A number may end in K, M, G or T, for powers of 1024.
)";

namespace {

constexpr Size largest_number = Size{1} << 50;
constexpr Size most_samples = 1 << 20;

Size parse_number(std::string_view option, std::string_view text, Size least, Size most = largest_number) {
    Size number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const std::string_view suffix(end, text.data() + text.size());
    const std::size_t unit = suffix.size() == 1 ? std::string_view("KMGT").find(std::toupper(suffix[0])) : 0;
    const int shift = suffix.empty() ? 0 : 10 * (static_cast<int>(unit) + 1);
    if (error != std::errc() || suffix.size() > 1 || unit == std::string_view::npos || number < 0 ||
        number > most >> shift || number << shift < least)
        throw Refusal(std::string(option) + " is \"" + std::string(text) + "\", but must be a whole number from " +
                      std::to_string(least) + " to " + std::to_string(most) + ", which may end in K, M, G or T");
    return number << shift;
}

void parse_sizes(std::string_view text, Options& options) {
    const std::size_t colon = text.find(':');
    const bool has_colon = colon != std::string_view::npos;
    if (has_colon && (colon > 0 || text.size() == 1))
        options.least_size = parse_number("-m's MIN", text.substr(0, colon), 0);
    const std::string_view most = has_colon ? text.substr(colon + 1) : text;
    if (!has_colon || !most.empty()) options.most_size = parse_number("-m's MAX", most, options.least_size.value_or(0));
}

Format parse_format(std::string_view text) {
    if (text == "table") return Format::table;
    if (text == "json") return Format::json;
    if (text == "csv") return Format::csv;
    throw Refusal("--format is \"" + std::string(text) + "\", but must be table, json or csv");
}

}  // namespace

Options parse_options(int argc, char** argv) {
    static const option long_options[] = {{"message-size", required_argument, nullptr, 'm'},
                                          {"mem-limit", required_argument, nullptr, 'M'},
                                          {"iterations", required_argument, nullptr, 'i'},
                                          {"warmup", required_argument, nullptr, 'x'},
                                          {"samples", required_argument, nullptr, 's'},
                                          {"device", no_argument, nullptr, 'd'},
                                          {"full", no_argument, nullptr, 'f'},
                                          {"format", required_argument, nullptr, 'F'},
                                          {"label", required_argument, nullptr, 'L'},
                                          {"help", no_argument, nullptr, 'h'},
                                          {}};
    Options options;
    for (int letter; (letter = getopt_long(argc, argv, ":m:M:i:x:s:dfh", long_options, nullptr)) != -1;) {
        switch (letter) {
            case 'm': parse_sizes(optarg, options); break;
            case 'M': options.memory_limit = parse_number("-M", optarg, 1); break;
            case 'i': options.iterations = parse_number("-i", optarg, 1); break;
            case 'x': options.warm_up = parse_number("-x", optarg, 0); break;
            case 's': options.samples = parse_number("-s", optarg, 1, most_samples); break;
            case 'd': options.on_device = true; break;
            case 'f': options.full = true; break;
            case 'F': options.format = parse_format(optarg); break;
            case 'L': options.label = optarg; break;
            case 'h': options.help = true; break;
            case ':': throw Refusal(std::string(argv[optind - 1]) + " needs a value");
            default:
                throw Refusal("there is no option " +
                              (optopt ? "-" + std::string(1, static_cast<char>(optopt)) : argv[optind - 1]));
        }
    }
    options.benchmarks.assign(argv + optind, argv + argc);
    if (options.benchmarks.empty() && !options.help) throw Refusal("name a benchmark; --help lists them");
    return options;
}

}  // namespace bench
