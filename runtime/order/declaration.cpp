#include "order/declaration.hpp"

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
  out.set_pooled(options.pooled);
  out.set_tallied(static_cast<std::uint32_t>(options.tallied));
  out.mutable_quantiles()->Add(options.quantiles.begin(), options.quantiles.end());
}

std::optional<Declaration> read_declaration(const wire::Declaration& given) {
  if (!is_utf8(given.tag()) || given.reduce() > static_cast<std::uint32_t>(Reduce::max) ||
      given.window_steps() < 0 || !(given.window_seconds() >= 0) || !(given.rate_interval() >= 0) ||
      given.tallied() > static_cast<std::uint32_t>(Tallied::in_total) ||
      !std::ranges::all_of(given.quantiles(),
                           [](double share) { return share >= 0 && share <= 1; })) {
    return std::nullopt;
  }
  Declaration declared{
      .tag = given.tag(),
      .kind = given.histogram() ? Kind::histogram : Kind::scalar,
      .options = {.reduce = static_cast<Reduce>(given.reduce()),
                  .contributors = given.contributors(),
                  .per_thread = given.per_thread(),
                  .window = {given.window_steps(),
                             std::chrono::duration<double>(given.window_seconds()),
                             given.percentiles()},
                  .edges = {given.edges().begin(), given.edges().end()},
                  .spread = given.spread(),
                  .rate_interval = given.rate_interval(),
                  .pooled = given.pooled(),
                  .tallied = static_cast<Tallied>(given.tallied()),
                  .quantiles = {given.quantiles().begin(), given.quantiles().end()}},
      .caption = {repair_utf8(given.display_name()), repair_utf8(given.description())}};
  const TagOptions& options = declared.options;
  const int forms = (given.histogram() ? 1 : 0) + (options.window.steps != 0 ? 1 : 0) +
                    (options.by_time() ? 1 : 0) + (options.spread ? 1 : 0) +
                    (options.rate_interval > 0 ? 1 : 0);
  if (forms > 1 || (options.spread && options.reduce == Reduce::none) ||
      (options.pooled && (given.histogram() || !options.can_pool())) ||
      (options.tallied != Tallied::no && !options.only_windowed())) {
    return std::nullopt;
  }
  return declared;
}

}  // namespace ringscribe::detail
