#include "report/advice.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

/// It orders nothing.
constinit std::atomic<bool> in_python{false};

std::string either(const std::string& cpp, const std::string& python) {
  return in_python.load(std::memory_order_relaxed) ? python : cpp;
}

std::string series_with(const std::string& kind, std::string_view tag, const std::string& how) {
  const std::string call = "writer." + kind + "_series(" + quote(tag);
  return either("auto series = " + call + ", {.reduce = ringscribe::Reduce::" + how + "});",
                "series = " + call + ", reduce=\"" + how + "\")");
}

}  // namespace

void give_advice_in_python() noexcept { in_python.store(true, std::memory_order_relaxed); }

std::string advice_on_reducing(std::string_view tag) {
  return "To choose that, or their sum or the last, declare the series with `reduce` before its "
         "first use: " +
         series_with("scalar", tag, "mean");
}

std::string advice_on_sharing_media(std::string_view tag, Kind kind) {
  return kind == Kind::histogram
             ? "To pool the histograms of a step, declare the series with `reduce` before its "
               "first use: " +
                   series_with("histogram", tag, "sum")
             : "To keep workers apart, give each a prefix: " +
                   either(R"(writer.worker({.prefix = "actor-1"});)",
                          R"(writer.worker(prefix="actor-1"))");
}

std::string advice_on_sharing_a_run() {
  return "For the processes of one job, give each a place with the option `sub_run`: " +
         either(R"(ringscribe::Writer writer(directory, {.sub_run = "eval"});)",
                R"(writer = ringscribe.Writer(directory, sub_run="eval"))");
}

}  // namespace ringscribe::detail
