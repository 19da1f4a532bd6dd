#include "cli/bench/bench_report.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "cli/bench/bench_matrix.hpp"

namespace troupe::core::cli {
namespace {

double figure(const value& bench_case, std::string_view name) {
  return field(bench_case, name).get<double>();
}

/// Names a case's workload. The name holds only what `--mix` accepts, so it is
/// safe in markup.
std::string work_of(const value& bench_case) {
  const auto& bytes = field(bench_case, "bytes");
  return fmt::format(
      "{}{}{}", text_field(bench_case, "mix"), bytes.is_null() ? "" : " ",
      bytes.is_null() ? "" : size_name(bytes.get<std::size_t>()));
}

std::string time_name(double microseconds) {
  if (microseconds < 999.5)
    return fmt::format("{:.0f} us", microseconds);
  return microseconds < 999'500 ? fmt::format("{:.3g} ms", microseconds / 1e3)
                                : fmt::format("{:.3g} s", microseconds / 1e6);
}

std::string count_name(double count) {
  return count < 1e3   ? fmt::format("{:g}", count)
         : count < 1e6 ? fmt::format("{:g}k", count / 1e3)
                       : fmt::format("{:g}M", count / 1e6);
}

/// Maps values to positions in the plot, on a logarithmic scale.
struct log_axis {
  double operator()(double at) const {
    const auto share =
        most > least ? std::log(at / least) / std::log(most / least) : 0.5;
    return from + share * (to - from);
  }

  double least;
  double most;
  double from;
  double to;
};

struct series {
  std::string name;
  std::vector<const value*> cases;
};

std::vector<series> series_of(const value& cases) {
  std::vector<series> all;
  for (const auto& bench_case : cases) {
    if (const auto name = work_of(bench_case);
        all.empty() || all.back().name != name)
      all.push_back({name});
    all.back().cases.push_back(&bench_case);
  }
  for (auto& each : all)
    std::ranges::stable_sort(each.cases, {}, [](const value* bench_case) {
      return figure(*bench_case, "in_flight");
    });
  return all;
}

class plot {
public:
  plot(const value& cases, std::string_view provider)
      : cases_(cases), series_(series_of(cases)) {
    const auto height = legend_top + legend_row * series_.size();
    add(R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 {0}" )"
        R"(width="800" height="{0}" font-family="sans-serif" font-size="12">)"
        R"(<title>troupe bench on {1}</title>)"
        R"(<rect width="800" height="{0}" fill="white"/>)",
        height, provider);
    add_panel(60, "calls_per_second",
              fmt::format("Calls a second on {}", provider), count_name);
    add_panel(460, "p99_us", "p99 latency", time_name);
    for (std::size_t at = 0; at < series_.size(); ++at) {
      const auto row = legend_top + legend_row * at;
      add(R"(<path d="M60 {}h30" {}/><text x="98" y="{}">{}</text>)", row - 4,
          stroke_of(at), row, series_[at].name);
    }
    add("</svg>");
  }

  std::string svg;

private:
  static constexpr std::size_t legend_top = 330;
  static constexpr std::size_t legend_row = 18;
  static constexpr double top = 40;
  static constexpr double bottom = 270;
  static constexpr double width = 310;

  template <class... Parts>
  void add(fmt::format_string<Parts...> pattern, Parts&&... parts) {
    svg += fmt::format(pattern, std::forward<Parts>(parts)...);
    svg += '\n';
  }

  /// Series get colours that the colour-blind can tell apart, and then dashes
  /// when the colours run out.
  static std::string stroke_of(std::size_t index) {
    constexpr std::array colours{"#0072b2", "#d55e00", "#009e73",
                                 "#cc79a7", "#e69f00", "#56b4e9"};
    return fmt::format(
        R"(fill="none" stroke="{}" stroke-width="2" stroke-dasharray="{}")",
        colours.at(index % colours.size()), index / colours.size() * 3);
  }

  std::set<double> all_of(std::string_view name) const {
    std::set<double> found;
    for (const auto& bench_case : cases_)
      found.insert(std::max(figure(bench_case, name), 0.001));
    return found;
  }

  void add_panel(double left, std::string_view name, const std::string& title,
                 std::string (*label)(double)) {
    const auto widths = all_of("in_flight");
    const auto values = all_of(name);
    const auto first =
        static_cast<int>(std::floor(std::log10(*values.begin())));
    const auto last =
        static_cast<int>(std::floor(std::log10(*values.rbegin()))) + 1;
    const log_axis x{*widths.begin(), *widths.rbegin(), left + 15,
                     left + width - 15};
    const log_axis y{std::pow(10, first), std::pow(10, last), bottom, top};
    add(R"(<text x="{}" y="22" font-size="14" font-weight="bold">{}</text>)"
        R"(<text x="{}" y="{}" text-anchor="middle">calls in flight</text>)",
        left, title, left + width / 2, bottom + 34);
    for (int power = first; power <= last; ++power)
      add(R"(<path d="M{0} {1:.1f}h{2}" stroke="#ddd"/><text x="{3}" )"
          R"(y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
          left, y(std::pow(10, power)), width, left - 6,
          label(std::pow(10, power)));
    for (const auto each : widths)
      add(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>)",
          x(each), bottom + 17, each);
    for (std::size_t at = 0; at < series_.size(); ++at) {
      std::string points;
      for (const auto* bench_case : series_[at].cases) {
        const auto across = x(figure(*bench_case, "in_flight"));
        const auto down = y(std::max(figure(*bench_case, name), 0.001));
        points += fmt::format("{:.1f},{:.1f} ", across, down);
        add(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" {}/>)", across, down,
            stroke_of(at));
      }
      add(R"(<polyline points="{}" {}/>)", points, stroke_of(at));
    }
  }

  const value& cases_;
  std::vector<series> series_;
};

} // namespace

std::string table_of(const value& cases) {
  std::size_t widest = 4;
  for (const auto& bench_case : cases)
    widest = std::max(widest, work_of(bench_case).size());
  constexpr std::string_view row = "{:<{}} {:>10} {:>10} {:>9} {:>9} {:>9}";
  auto table = fmt::format(row, "work", widest, "in flight", "calls/s", "p50",
                           "p99", "p99.9");
  for (const auto& bench_case : cases) {
    const auto rate = figure(bench_case, "calls_per_second");
    table += '\n';
    table += fmt::format(row, work_of(bench_case), widest,
                         figure(bench_case, "in_flight"),
                         fmt::format("{:.{}f}", rate, rate < 100 ? 1 : 0),
                         time_name(figure(bench_case, "p50_us")),
                         time_name(figure(bench_case, "p99_us")),
                         time_name(figure(bench_case, "p999_us")));
  }
  return table;
}

std::string plot_of(const value& cases, std::string_view provider) {
  return plot{cases, provider}.svg;
}

} // namespace troupe::core::cli
