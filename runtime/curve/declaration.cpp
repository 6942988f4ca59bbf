#include "curve/declaration.hpp"

#include <algorithm>

#include "base/utf8.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

void write_declaration(const Declaration& declared, wire::Declaration& out) {
  const TagOptions& options = declared.options;
  out.set_tag(declared.tag);
  out.set_histogram(declared.kind == Kind::histogram);
  out.set_reduce(static_cast<std::uint32_t>(options.reduce));
  out.set_window_steps(options.window.steps);
  out.set_window_seconds(options.window.time.count());
  out.set_percentiles(options.window.percentiles);
  out.set_spread(options.spread);
  out.mutable_edges()->Add(options.edges.begin(), options.edges.end());
  out.set_display_name(declared.caption.display_name);
  out.set_description(declared.caption.description);
  out.set_rate_interval(options.rate_interval);
  out.set_contributors(options.contributors);
  out.set_per_thread(options.per_thread);
  out.set_pooled(declared.pooled);
  out.set_keeps_last(declared.keeps_last);
  out.set_media(declared.is_media());
  out.set_expected_interval(options.expected_interval);
  out.set_of_system(options.of_system);
  out.set_tallied(options.tallied ? 1 : 0);
  out.mutable_quantiles()->Add(options.quantiles.begin(), options.quantiles.end());
}

std::optional<Declaration> read_declaration(const wire::Declaration& given) {
  if (!is_utf8(given.tag()) || given.reduce() > static_cast<std::uint32_t>(Reduce::last) ||
      given.window_steps() < 0 || !(given.window_seconds() >= 0) || !(given.rate_interval() >= 0) ||
      given.tallied() > 1 ||
      !std::isfinite(given.window_seconds() + given.rate_interval() + given.expected_interval()) ||
      !std::ranges::is_sorted(given.edges()) ||
      !std::ranges::all_of(given.quantiles(),
                           [](double share) { return share >= 0 && share <= 1; })) {
    return std::nullopt;
  }
  const Kind unless_histogram = given.media() ? Kind::tensor : Kind::scalar;
  Declaration declared{
      .tag = given.tag(),
      .kind = given.histogram() ? Kind::histogram : unless_histogram,
      .options = {.reduce = static_cast<Reduce>(given.reduce()),
                  .contributors = given.contributors(),
                  .per_thread = given.per_thread(),
                  .window = {given.window_steps(),
                             std::chrono::duration<double>(given.window_seconds()),
                             given.percentiles()},
                  .edges = {given.edges().begin(), given.edges().end()},
                  .spread = given.spread(),
                  .rate_interval = given.rate_interval(),
                  .tallied = given.tallied() != 0,
                  .quantiles = {given.quantiles().begin(), given.quantiles().end()},
                  .expected_interval = given.expected_interval(),
                  .of_system = given.of_system()},
      .caption = {repair_utf8(given.display_name()), repair_utf8(given.description())},
      .pooled = given.pooled(),
      .keeps_last = given.keeps_last()};
  const TagOptions& options = declared.options;
  const int forms = (given.histogram() ? 1 : 0) + (options.window.steps != 0 ? 1 : 0) +
                    (options.by_time() ? 1 : 0) + (options.spread ? 1 : 0) +
                    (options.rate_interval > 0 ? 1 : 0);
  if (forms > 1 || (options.spread && options.reduce == Reduce::none) ||
      (declared.pooled && (given.histogram() || !options.can_pool())) ||
      (options.tallied ? !options.only_windowed() || !options.by_time()
                       : !options.quantiles.empty()) ||
      (options.window.percentiles && !options.windowed())) {
    return std::nullopt;
  }
  return declared;
}

Fit reconcile(Declaration& series, double life, const Declaration& given, double given_life) {
  const auto is_bare = [](const Declaration& one) {
    return one.kind == Kind::scalar && one.options.undeclared();
  };
  const auto takes_values = [](const Declaration& one) {
    return one.kind == Kind::scalar && one.options.rate_interval == 0 && !one.options.tallied;
  };
  TagOptions options = given.options;
  options.contributors = series.options.contributors;  // Each process has its own.
  Fit fit = Fit::fits;
  if ((series.kind != given.kind && !(series.is_media() && given.is_media())) ||
      series.options != options) {
    if (given_life > life) {
      series = given;
      return Fit::replaces;
    }
    // A worker that gives no options follows those that do.
    if (given_life == life && is_bare(series) && takes_values(given)) {
      series.options = given.options;
      fit = Fit::declares;
    } else if (given_life != life || !is_bare(given) || !takes_values(series)) {
      return Fit::differs;
    }
  }
  if (series.caption.empty()) {
    series.caption = given.caption;
  }
  series.pooled = (series.pooled || given.pooled) && series.options.can_pool();
  if (is_bare(series)) {
    series.keeps_last = series.keeps_last || given.keeps_last;
  } else if (!is_bare(given)) {
    series.keeps_last = given.keeps_last;
  }
  return fit;
}

}  // namespace ringscribe::detail
